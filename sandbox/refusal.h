/* sandbox/refusal.h: refuse the system calls that a seccomp filter holds up. */
#pragma once
#include <linux/seccomp.h>
#include <stdbool.h>

/* Takes the next call from a filter's listener. Its thread waits for the answer. Returns 0, -EPIPE
 * if the sandbox has ended, or another -errno. */
int refusal_take(int listener_fd, struct seccomp_notif *out);

/* Makes the call fail with EPERM. False if it had been answered, or its thread has gone. */
bool refusal_answer(int listener_fd, const struct seccomp_notif *call);
