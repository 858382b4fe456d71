/* config/trust.h: make sure that only root can change a file. */
#pragma once

struct error;

/* `path` is absolute. It must lead to a regular file, and no other user may be able to change that
 * or any directory or link on the way. The caller counts as root. Messages have no position. */
int trust_check(const char *path, struct error *err);
