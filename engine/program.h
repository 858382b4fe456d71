/* engine/program.h: load the embedded BPF objects, and pin what they attach. */
#pragma once
#include <stddef.h>

struct error;

enum program {
    PROGRAM_NETWORK, /* makes the maps that the others share */
    PROGRAM_PACKETS,
    PROGRAM_FILES,
    PROGRAM_ATTRIBUTES,
    PROGRAM_BOUNDARY,
    PROGRAM_INFERENCE,
    PROGRAM_EXECS,
    PROGRAMS,
};

enum { PROGRAM_MAX_LINKS = 48 };

/* Held open as well as pinned, so that clearing out the run directory lifts nothing. */
struct program_links {
    int fds[PROGRAM_MAX_LINKS];
    size_t count;
};

/* Attaches every program of the object, cgroup programs to `cgroup_fd`. Maps that are pinned in
 * `pin_dir` are reused, and an earlier supervisor's links are replaced with no moment between. */
int program_attach(enum program which, const char *pin_dir, int cgroup_fd,
                   struct program_links *links, struct error *err);

void program_detach(enum program which, const char *pin_dir, struct program_links *links);

/* The pins alone then keep them attached. */
void program_let_go(struct program_links *links);

int program_open_pin(const char *pin_dir, const char *name, int *out_fd, struct error *err);
