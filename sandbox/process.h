/* sandbox/process.h: what /proc says of a process. Each takes a descriptor of -1, or of a process
 * that has gone. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct arena;

/* Its directory or that of one of its threads, which never comes to mean another process; or -1. */
int process_open(int pid);

/* Whether the two have the same thing at a name such as "ns/pid". */
bool process_shares(int process_fd, int other_fd, const char *name);

/* The text of its `status`, or "". */
const char *process_status(struct arena *arena, int process_fd);

/* What follows "name:" in that, on a line other than the first; or "". */
const char *process_field(const char *status, const char *name);
uint32_t process_number(const char *status, const char *name);
