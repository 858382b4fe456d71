/* engine/internal.h: what the files behind engine.h share. */
#pragma once
#include "base/arena.h"
#include "engine/engine.h"
#include "engine/program.h"
#include "engine/ring.h"
#include "sandbox/ledger.h"

struct confinement {
    struct confinement *next; /* in the order of their tables */
    struct sandbox_entry entry;
    uint32_t *cells; /* its window on the store */
    const struct engine_listener *listener;
    void *owner;
    struct engine_denial *repeated[STREAMS][TALLY_REPEATS]; /* see repeats.h */
    int repeats_fd;
    size_t opening_count, bare_opening_count; /* a bare one opens no port, and only keeps a name */
    bool is_covered;                          /* it has network programs of its own */
    struct program_links links;
};

enum engine_pin {
    PIN_SANDBOXES,
    PIN_SHORTCUTS,
    PIN_STRANGERS,
    PIN_TABLES,
    PIN_DENIALS,
    PIN_TALLIES,
    PIN_ALLOWED,
    PIN_ALLOWED_TALLIES,
    PIN_RARITIES,
    PIN_FIRSTS,
    PIN_OWNERS,
    PIN_ASKERS,
    PIN_OPENINGS,
    PIN_UDP_FILTER,
    PIN_TCP_FILTER,
    ENGINE_PINS,
};

struct engine {
    struct arena arena;
    const char *pin_dir;
    struct program_links links[PROGRAMS];
    int fds[ENGINE_PINS];
    uint64_t openings_swept_ms;
    struct {
        struct ring ring;
        struct tally *tallies;
    } streams[STREAMS];
    int rings_fd;
    struct ledger *ledger;
    struct confinement *confinements;
    bool has_lsm, has_inference, has_execs;
    bool has_strays;            /* entries that could not be withdrawn */
    uint64_t inference_used_ms; /* 0 once it is known to be detached */
};

/* Attaches the programs that a sandbox's flags call for, unless that has been done. */
int engine_attach_for(struct engine *engine, uint32_t flags, struct error *err);

int denials_open(struct engine *engine, struct error *err);
void denials_close(struct engine *engine);

/* Passes on all that is left for a cgroup in which nothing runs any more. */
void denials_finish(struct engine *engine, struct confinement *confinement);

void denials_reset(struct engine *engine, uint32_t slot);

/* For what is adopted. Once the rings have been read, repeats that still have no record can only be
 * counted as lost. */
void denials_recall(struct engine *engine, struct confinement *confinement);
void denials_disown(struct engine *engine, struct confinement *confinement);

/* Counts each confinement's openings afresh, and removes those that have expired or have no
 * sandbox. `crowded`, if not NULL, loses its bare ones too. */
void openings_sweep(struct engine *engine, const struct confinement *crowded);

/* Takes the network programs off the cgroup of `leaving`, which may be NULL, and off those that
 * have no confinement. */
void cover_sweep(const struct engine *engine, const struct confinement *leaving);

/* Closes the ports that these rules do not open for the name that an address has. */
int openings_narrow(const struct engine *engine, const struct confinement *confinement,
                    const struct name_rules *names);

/* store.c. The first copies a table into a gap, and says where in the entry. A confinement that
 * joins the list takes over the mapping. */
int store_fill(const struct engine *engine, const struct table *table, struct sandbox_entry *entry,
               uint32_t **out_cells, struct error *err);
int store_map(const struct engine *engine, const struct sandbox_entry *entry, uint32_t **out_cells,
              struct error *err);
void store_unmap(uint32_t *cells, const struct sandbox_entry *entry);
void store_join(struct engine *engine, struct confinement *confinement, uint32_t *cells);
void store_leave(struct engine *engine, struct confinement *confinement);

/* With no entry, it takes the shortcut away. Returns 0 or -errno. */
int confinement_put_shortcut(const struct engine *engine, uint64_t cgroup,
                             const struct sandbox_entry *entry);

/* Voids the kernel's marks on the cgroups that lie in no sandbox. Returns 0 or -errno. */
int confinement_forget_strangers(const struct engine *engine);

/* Gives the kernel the entry, new or changed. Returns 0 or -errno. */
int confinement_publish(const struct engine *engine, const struct sandbox_entry *entry);

/* Withdraws the entries that have no confinement. */
void confinement_sweep(struct engine *engine);

/* Frees it, and leaves what is pinned as it is. */
void confinement_forget(struct engine *engine, struct confinement *confinement);

struct confinement *confinement_of(const struct engine *engine, uint64_t cgroup);
