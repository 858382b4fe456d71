/* engine/engine.h: put cgroups under tables in the kernel, and hear of their denials.
 *
 * Single-threaded. Nothing in the kernel depends on this process staying alive. */
#pragma once
#include "policy/table.h"

struct error;
struct ledger;
struct name_rules;

/* A denial from the kernel, or by its cause something allowed. It may stand for several identical
 * attempts. */
struct engine_denial {
    struct denial record;
    const char *target, *to; /* "" if there is none; '@' stands for a NUL in a socket's name */
    uint64_t count;
};

/* Neither may release a confinement. */
struct engine_listener {
    void (*on_denial)(void *owner, const struct engine_denial *denial);
    void (*on_loss)(void *owner, uint64_t count, bool were_allowed);
};

struct engine_request {
    uint64_t cgroup;
    uint32_t flags; /* enum sandbox_flag */
    struct table table;
    const struct engine_listener *listener;
    void *owner;
    int repeats_fd;  /* a file that outlasts us, or -1; it stays the caller's */
    bool is_covered; /* it is not in `home_fd`: see engine_cover() */
};

struct engine;
struct confinement;

/* Attaches the network programs above the cgroups in `home_fd`, and takes over any pinned maps.
 * Each call of a listener is a step in the ledger. */
int engine_open(const char *run_dir, int home_fd, struct ledger *ledger, struct engine **out,
                struct error *err);

/* Leaves everything in the kernel as it is. Accepts NULL. */
void engine_close(struct engine *engine);

/* Takes it all out of the kernel. No sandbox may be left. */
void engine_unpin(const char *run_dir);

const char *engine_pin_dir(const struct engine *engine);

/* Takes the LSM programs away again, unless a confinement needs them. */
void engine_detach_lsm(struct engine *engine);

/* The tracepoint behind inferred events costs every system call on the host a little. Called now
 * and then, this detaches it once it has had no use for ENGINE_INFERENCE_IDLE_MS. */
enum { ENGINE_INFERENCE_IDLE_MS = 30000 };
void engine_retire_inference(struct engine *engine);

/* Attaches the programs that the flags call for, fills the table, and only then publishes it. From
 * its return the policy is in force, provided that the kernel runs those programs: see probe.h. */
int engine_confine(struct engine *engine, const struct engine_request *request,
                   struct confinement **out, struct error *err);

/* For a cgroup that is not in `home_fd`: attaches the network programs to it, or replaces an
 * earlier supervisor's. */
int engine_cover(struct engine *engine, struct confinement *confinement, int cgroup_fd,
                 struct error *err);

/* Takes back what an earlier supervisor confined. The request's flags and table are not used. One
 * that it was releasing has SANDBOX_LIFTED, and is only to be released again. */
int engine_adopt(struct engine *engine, const struct engine_request *request,
                 struct confinement **out, struct error *err);

/* Call once after the adoptions: it forgets the cgroups that nobody adopted, which must be
 * empty. */
void engine_finish_adopting(struct engine *engine);

struct engine_change {
    uint32_t flags;
    struct table table;
    /* What these would not open of the looked-up addresses is closed. NULL leaves them all open. */
    const struct name_rules *names;
};

/* Each attempt is judged wholly by the old policy or the new, and none by the old after the return.
 * On failure the old one stays. It blocks for some milliseconds. */
int engine_replace(struct engine *engine, struct confinement *confinement,
                   const struct engine_change *change, struct error *err);

/* What the kernel is using. */
uint32_t engine_flags(const struct confinement *confinement);
struct table engine_table(const struct confinement *confinement);

/* Passes on the cgroup's denials that wait in the kernel. */
void engine_drain(struct engine *engine, struct confinement *confinement);

/* Lifts the policy, passes on the last denials and losses, and frees. Accepts NULL. */
void engine_release(struct engine *engine, struct confinement *confinement);

/* Under landlock, whether a read or a change of this real path has been reported; and noting that
 * it has. */
bool engine_has_met(const struct engine *engine, const struct confinement *confinement,
                    const char *path, bool is_read);
void engine_meet(struct engine *engine, const struct confinement *confinement, const char *path,
                 bool is_read);

/* Readable while records wait. engine_read() passes on a bounded number of them, the oldest first.
 */
int engine_denial_fd(const struct engine *engine);
void engine_read(struct engine *engine);

/* Passes on the repeats and losses that the kernel has counted. Call it a few times a second. */
void engine_sweep(struct engine *engine);
