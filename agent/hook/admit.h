/* agent/hook/admit.h: decide whether a container may start. */
#pragma once

struct arena;
struct error;
struct site;

/* `state` is the hook's input. On success the container is under its policy, or matches no entry,
 * or matches one that lets it start without picketd. */
int admit_container(struct arena *arena, const struct site *site, const char *state,
                    struct error *err);
