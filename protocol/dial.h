/* protocol/dial.h: connect to picketd. */
#pragma once

struct error;

/* Checks that root serves the socket. With `patience_s` above 0, neither this nor a later send or
 * receive waits longer than that: they give -EAGAIN. */
int dial_picketd(const char *path, int patience_s, int *out_fd, struct error *err);
