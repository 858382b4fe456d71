/* sandbox/identity.h: become the user that a sandbox is for. */
#pragma once
#include "sandbox/spec.pb-c.h"

struct error;

/* Gives up root for good, keeping only the capabilities in the mask, and those only until an exec
 * or identity_drop_capabilities(). The process can no longer be traced, even by that user. */
int identity_become(const Identity *user, uint64_t kept_capabilities, struct error *err);

int identity_drop_capabilities(struct error *err);

/* For root: looks at files as `user` would; or, with NULL, as root again. Aborts if it cannot. */
void identity_borrow(const Identity *user);
