/* engine/pins.h: the BPF file system that keeps maps and links alive without a supervisor. */
#pragma once

struct arena;
struct error;

/* Mounts one at `run_dir`/bpf unless it is there, and returns the directory for this release's
 * pins. */
int pins_open(struct arena *arena, const char *run_dir, const char **out_dir, struct error *err);

/* Unpins everything whose name starts with `prefix`. */
void pins_remove(const char *dir, const char *prefix);

/* Unpins everything, and removes the mount. */
void pins_close(const char *run_dir);
