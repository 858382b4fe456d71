/* engine/program.h: load the embedded BPF objects, and pin what they attach. */
#pragma once

struct error;

enum program {
    PROGRAM_NETWORK, /* makes the maps that the others share */
    PROGRAM_PACKETS,
    PROGRAM_FILES,
    PROGRAM_BOUNDARY,
    PROGRAM_INFERENCE,
};

/* Attaches every program of the object, cgroup programs to `cgroup_fd`. Maps that are pinned in
 * `pin_dir` are reused, and an earlier supervisor's links are replaced with no moment between. */
int program_attach(enum program which, const char *pin_dir, int cgroup_fd, struct error *err);

void program_detach(enum program which, const char *pin_dir);

int program_open_map(const char *pin_dir, const char *name, int *out_fd, struct error *err);
