/* agent/cli/policy_file.h: the policy file that `init` and `policy learn` write. */
#pragma once
#include "agent/cli/page_file.h"

/* Call it before the work: it refuses a file that exists, unless `force`, and anything but a
 * regular file in any case. "-" is stdout. Release `out` with page_file_close(), and start it as
 * { .dir_fd = -1 }. */
int policy_file_open(struct arena *arena, const char *given, bool force, struct page_file *out,
                     struct error *err);

/* Puts it in place in one step. Without `force`, a file that has appeared meanwhile is kept, and
 * the result is -EEXIST. Under sudo, the new file is the invoking user's. */
int policy_file_write(const struct page_file *file, const char *text, struct error *err);
