/* agent/hook/describe.h: find a running container, for `picket attach` and `detach`. */
#pragma once
#include "sandbox/target.pb-c.h"

struct arena;
struct error;

/* Asks Docker, and Podman if Docker is not there or does not know the name. */
int describe_container(struct arena *arena, const char *name, Target **out, struct error *err);
