/* policy/load/host.h: what a host policy may not say. */
#pragma once
#include "policy/load/load.h"

/* For a policy whose files have all been read. */
int host_check_policy(const struct load *load, struct error *err);
