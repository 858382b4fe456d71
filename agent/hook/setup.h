/* agent/hook/setup.h: print what makes each container engine call the hook. */
#pragma once

struct arena;
struct error;
struct site;

/* For the engine that is the site's operand, the file goes to stdout and the instructions to
 * stderr. With none, both go to stdout for each engine. -EINVAL for an unknown engine. */
int setup_print(struct arena *arena, const struct site *site, struct error *err);
