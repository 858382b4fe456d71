/* bpf/shared.h: every type that the kernel programs share with user space. */
#pragma once
#include <linux/types.h>

/* Names the folder of pins. Raise it when a map's layout or meaning changes. */
#define SHARED_LAYOUT_VERSION 1

/* ---- The table: one automaton that judges paths and addresses ----
 *
 * A table is an array of 32-bit cells, each `value << 8 | label`. A state is the index of its row;
 * rows overlap, and no two start at the same cell. For a state S and a byte B other than 0:
 *
 *   cells[S + B], if its label is B     the next state
 *   cells[S + TABLE_COLUMN_DEFAULT]     the next state for every other byte; label 0
 *   cells[S + TABLE_COLUMN_VERDICT]     the index of a struct table_verdict; label 0
 *
 * Unused cells are 0. The start state is TABLE_START. */
#define TABLE_START 0
#define TABLE_COLUMN_DEFAULT 0
#define TABLE_COLUMN_VERDICT 256
#define TABLE_LABEL_BITS 8
#define TABLE_MAX_CELLS (1U << 21)
#define TABLE_STORE_CELLS (1U << 23) /* all sandboxes' tables together */

enum table_right {
    TABLE_READ,
    TABLE_WRITE,
    TABLE_EXEC,
    TABLE_MAP,     /* map as code */
    TABLE_SYMLINK, /* be a symlink: writable, and no ancestor of a stricter rule */
    TABLE_NET,     /* for the keys below */
    TABLE_RIGHTS,
};
#define TABLE_BIT(right) (1U << (right))
/* For an address that no layer's rule denies, and that has a label all the same: an opening counts.
 * And for one that no enforced layer's rule denies: an opening of either kind spares it. */
#define TABLE_OPENABLE (1U << 6)
#define TABLE_SPARABLE (1U << 7)
/* In audit mode: the rights that are let through all the same, and `tree` for those rights. */
#define TABLE_SPARED(bits) ((bits) << 8)
#define TABLE_SPARED_TREE_SHIFT 14
#define TABLE_SPARED_TREES (1U << 17)
#define TABLE_SPARED_TREE(rights) ((rights) >> TABLE_SPARED_TREE_SHIFT & (TABLE_SPARED_TREES - 1))
#define TABLE_FINAL (1U << 31) /* no further byte changes the state */

/* What holds if the key ends in this state. */
struct table_verdict {
    __u32 rights;             /* TABLE_BIT()s, and what follows that */
    __u32 tree;               /* equal for two directories just when READ, WRITE and SYMLINK are
                                 equal for everything beneath them */
    __u32 rule[TABLE_RIGHTS]; /* the label of the rule that granted or refused; 0 for none */
};

/* A table may end with this: the states after each eight bytes of its workspace's path. It speaks
 * only of text and of that table, so no rename, mount or reload can outdate it. */
#define TABLE_LEAD_WORDS 6
#define TABLE_LEAD_MARK 0xffff1eadU /* no verdict ends with it */

struct table_lead {
    __u64 words[TABLE_LEAD_WORDS]; /* a spare one is all slashes, which no path matches */
    __u32 cells[TABLE_LEAD_WORDS]; /* each with a state for its value */
    __u32 unused, mark;
};

/* A key is an absolute path or one of these. Numbers are big-endian, a letter for each four bits.
 *   '4', 8 letters, ':', 4 letters     an IPv4 address and port to connect or send to
 *   '6', 32 letters, ':', 4 letters    the same for IPv6
 *   'l', 4 letters                     a port that other hosts may reach
 *   'u', 8 letters, a path, ':'        a Unix socket: its device, and its path on that device */
#define TABLE_KEY_IPV4 '4'
#define TABLE_KEY_IPV6 '6'
#define TABLE_KEY_LISTEN 'l'
#define TABLE_KEY_UNIX 'u'
#define TABLE_KEY_PORT ':'
#define TABLE_KEY_DIGIT(nibble) ('a' + (nibble))

/* ---- Sandboxes ---- */

#define SANDBOX_SLOTS 1024
#define SANDBOX_SHORTCUT(cgroup) ((__u32)((cgroup) % SANDBOX_SLOTS))

enum sandbox_flag {
    SANDBOX_LSM = 1 << 0,         /* the LSM programs judge it */
    SANDBOX_INFERRED = 1 << 1,    /* its refused calls are reported, for user space to judge */
    SANDBOX_EXEC_LISTED = 1 << 2, /* its policy has exec.allow */
    SANDBOX_CONTAINER = 1 << 3,   /* a runtime's processes come into its cgroup */
    SANDBOX_OBSERVED = 1 << 4, /* its allowed reads and changes are told from calls that succeed */
    SANDBOX_LIFTED = 1 << 5,   /* all that is left is to pass on its last events */
    SANDBOX_SPARES = 1 << 6,   /* its table has spared rights */
    SANDBOX_ODD = 1 << 7,      /* each reload turns it over */
    /* Which of its allowed actions are reported. */
    SANDBOX_AUDIT_EXEC = 1 << 8,
    SANDBOX_AUDIT_NET = 1 << 9,
    SANDBOX_AUDIT_WRITE = 1 << 10,
    SANDBOX_AUDIT_READ = 1 << 11,
    /* What has no key in the table, and only audited layers refuse. */
    SANDBOX_SPARES_MEMFD = 1 << 12,
    SANDBOX_SPARES_ABSTRACT = 1 << 13,
};

#define DNS_PORT 53

/* A sandbox's resolver has a socket on loopback for each of these. */
enum resolver_socket {
    RESOLVER_UDP4,
    RESOLVER_TCP4,
    RESOLVER_UDP6,
    RESOLVER_TCP6,
    RESOLVER_SOCKETS
};

/* Kept under the id of the sandbox's cgroup. Replacing the entry replaces the policy at once. */
struct sandbox_entry {
    __u64 cgroup;
    __u64 seed;  /* secret, so that a workload cannot make two denials look alike */
    __u32 table; /* its first cell in the store */
    __u32 table_cells;
    __u32 slot; /* of its tally */
    __u32 flags;
    __u16 resolver_ports_be[RESOLVER_SOCKETS]; /* 0 where there is none */
};

/* Cgroups that were found to be in no sandbox. A cgroup never moves, so only a new entry can change
 * that, and each comes with a new salt. A search that began before the entry has the old one. */
#define STRANGER_MARKS 256

struct strangers {
    __u64 salt;
    __u64 marks[STRANGER_MARKS]; /* a cgroup's id ^ the salt, at its id's place */
};

/* ---- Denials ----
 *
 * An attempt's first denial goes into the ring. It also claims a word of `repeats`, which holds a
 * tag above a count, and identical attempts only add to that count. The kernel takes over a word
 * only while its count is 0; user space takes a count with an atomic exchange. So each attempt is
 * in exactly one place: a record, a count or `lost`.
 *
 * What is allowed is reported in the same way, with a ring and tallies of its own, so that it takes
 * no room from a denial. */
enum stream { STREAM_DENIED, STREAM_ALLOWED, STREAMS };

#define TALLY_REPEATS 256
#define TALLY_COUNT_MASK 0xffffffULL
#define TALLY_TAG(hash) (((hash) | (1ULL << 63)) & ~TALLY_COUNT_MASK)
#define TALLY_INDEX(hash) ((hash) % TALLY_REPEATS)

struct tally {
    __u64 attempted;
    __u64 lost;
    __u64 sent_bytes;
    __u64 taken_bytes; /* this and the next are written by user space */
    __u64 accounted;   /* attempts that it has passed on, as events or as losses */
    __u64 repeats[TALLY_REPEATS];
};

/* Once a ring is half full, a sandbox with more than its share waiting may add only a rare denial,
 * and once it is three quarters full, not even that. */
#define DENIAL_RING_BYTES (1U << 23)
#define DENIAL_RING_SHARE (1U << 15)

/* A denial is rare if no other that got in for being so waits with its operation and rule; or with
 * its process. Each mark is the low half of `sent_bytes` after such a record. */
#define RARITY_MARKS 128

struct rarities {
    __u32 by_rule[RARITY_MARKS], by_process[RARITY_MARKS];
};

#define FIRSTS_MAX (1U << 16) /* paths that need no report again, for all sandboxes together */

enum denial_op {
    DENIAL_READ,
    DENIAL_WRITE,
    DENIAL_CREATE,
    DENIAL_DELETE,
    DENIAL_RENAME,
    DENIAL_LINK,
    DENIAL_SETATTR,
    DENIAL_EXEC,
    DENIAL_MAP,
    DENIAL_CONNECT,
    DENIAL_SEND,
    DENIAL_LISTEN,
    DENIAL_SOCKET,
    DENIAL_CONNECT_UNIX,
    DENIAL_SEND_UNIX,
    DENIAL_MOUNT,
    DENIAL_CHROOT,
    DENIAL_SIGNAL,
    DENIAL_TRACE,
    DENIAL_OPS,
};

/* Why, where the table's rule does not say it all. */
enum denial_cause {
    CAUSE_RULE,
    CAUSE_NOT_LISTED, /* readable, but not in exec.allow */
    CAUSE_TOO_LONG,
    CAUSE_UNNAMEABLE,
    CAUSE_MEMFD,
    CAUSE_GAINS_RIGHTS,
    CAUSE_MOVES_RULES,
    CAUSE_SYMLINK,
    CAUSE_OUTSIDE_SOCKET,
    CAUSE_SOCKET_TYPE,
    CAUSE_NO_MEMORY,
    CAUSE_INFERRED,      /* a call failed; `detail` is its CALL_ flags, and nothing has been judged
                          * yet */
    CAUSE_SOCKET_FAMILY, /* `detail` is the family */
    /* These two are no denials, and stay last. The second is a call that succeeded, and its
     * `detail` is its CALL_ flags. */
    CAUSE_ALLOWED,
    CAUSE_OBSERVED,
    DENIAL_CAUSES,
};

struct endpoint {
    __u32 address_be[4]; /* IPv4 as ::ffff:a.b.c.d */
    __u16 port_be;
    __u16 unused;
};

enum attempt_trait {
    ATTEMPT_SPARED = 1 << 0,
    ATTEMPT_ODD = 1 << 1, /* SANDBOX_ODD, which tells whose number its rule is */
};

/* With the two texts, what makes attempts identical. */
struct attempt {
    __u32 pid; /* 0 where no process is at hand, as for an incoming packet */
    __u32 rule;
    __u32 detail; /* the other process; or a socket's type << 16 | protocol; or CALL_ flags */
    __u16 op;
    __u8 cause, traits;
    __u16 target_length, to_length;
    struct endpoint endpoint;
};

#define TEXT_MAX 4096
#define TEXT_NAME_MAX 256
#define EXE_MAX 256

/* A path is built from its end. The room after it lets the verifier see that a name fits. */
struct exe_text {
    __u32 start, end;
    char bytes[EXE_MAX + TEXT_NAME_MAX];
};

#define DENIAL_SHORT_TEXT 192
#define DENIAL_MIDDLE_TEXT 1024

/* An exec's `to` is its arguments, each with its NUL. If they are this long, they were cut. */
#define ARGUMENTS_MAX (TEXT_MAX - 1)

/* A ring record. The target follows it, and `to` starts half way through the room that is left:
 * each gets the least of DENIAL_SHORT_TEXT, DENIAL_MIDDLE_TEXT and TEXT_MAX that both fit. */
struct denial {
    __u64 cgroup;
    __u64 hash;
    __u64 time_ns; /* since boot */
    __u32 ppid, uid;
    struct attempt attempt;
    struct exe_text exe;
};

/* ---- Sockets and names ---- */

/* Kept with each Internet socket of a sandbox, and with those of its resolver. */
struct socket_owner {
    __u64 cgroup;
    __u16 recheck; /* it got by on something that can change, so its packets are judged too */
    /* Of its last DNS query: where that really went, who sent it, and where it was meant to go. */
    __u16 resolver_port_be;
    __u32 asker_pid;
    struct endpoint nameserver;
    __u32 unused;
};

/* Leads from a query, as the resolver sees it, to the pid that sent it. */
struct asker_key {
    __u64 cgroup;
    __u16 port_be, protocol;
    __u32 unused;
};

#define OPENINGS_MAX (1U << 16) /* for all sandboxes together */
#define OPENING_RANGES 32
#define OPENING_NAME_MAX 256

struct opening_key {
    __u64 cgroup;
    __u32 address_be[4];
};

/* An address that was in the answer for an allowed name. Times are seconds since boot. */
struct opening {
    __u32 until_s; /* of the entry as a whole */
    __u32 range_count;
    struct opening_range {
        __u16 low, high;
        __u32 until_s : 31;
        __u32 is_spared : 1; /* an audited layer would not have opened it */
    } ranges[OPENING_RANGES];
    char name[OPENING_NAME_MAX]; /* the latest that it was looked up by */
};

/* ---- System calls whose refusal may be a denial, by number ---- */

#define CALL_SLOTS 512
#define CALL_NO_ARG 0xff

enum call_flag {
    CALL_WATCHED = 1 << 0,
    CALL_FOLLOWS = 1 << 1,  /* a final symlink */
    CALL_OPEN = 1 << 2,     /* `flags` is open()'s */
    CALL_OPEN_HOW = 1 << 3, /* `flags` points to them */
    CALL_AT_FLAGS = 1 << 4, /* `flags` may hold AT_SYMLINK_NOFOLLOW or AT_SYMLINK_FOLLOW */
    CALL_MMAP = 1 << 5,     /* `flags` is a protection */
    CALL_SOCKADDR = 1 << 6, /* `path` points to a socket address, and its length comes next */
    CALL_MSGHDR = 1 << 7,   /* `path` points to a message that holds one */
    CALL_CREATES = 1 << 8,  /* set by the kernel program: O_CREAT */
    CALL_IS_REAL = 1 << 9,  /* and this: the path is that of the file that was opened */
    CALL_FOUND = 1 << 10,   /* and this: a missing file would have given another error */
};

/* Which argument is which. */
struct call_shape {
    __u16 op, traits;
    __u8 dir, path, to_dir, to_path, flags;
    __u8 unused[3];
};

_Static_assert(sizeof(struct table_verdict) == 32, "no padding");
_Static_assert(sizeof(struct table_lead) == 80, "no padding");
_Static_assert(sizeof(struct sandbox_entry) == 40, "no padding");
_Static_assert(sizeof(struct attempt) == 40, "no padding");
_Static_assert(sizeof(struct denial) == 32 + 40 + 520, "no padding");
_Static_assert(sizeof(struct socket_owner) == 40, "no padding");
_Static_assert(sizeof(struct asker_key) == 16, "no padding");
_Static_assert(sizeof(struct opening) == 8 + 256 + 256, "no padding");
_Static_assert(sizeof(struct call_shape) == 12, "no padding");
