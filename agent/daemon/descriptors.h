/* agent/daemon/descriptors.h: keep enough descriptors free to look after what is running. */
#pragma once

struct error;

/* How many must be free to take something on. A launch stops first, so that picketd still answers
 * questions; and those stop before it is unable to end a sandbox. */
enum descriptors_need { DESCRIPTORS_FOR_CLIENT = 12, DESCRIPTORS_FOR_LAUNCH = 32 };

/* To what the most sandboxes need, or as near as we may. */
void descriptors_raise_limit(void);

int descriptors_check(enum descriptors_need need, struct error *err);

/* Says that there are too few, and what to do. */
int descriptors_lacking(struct error *err);
