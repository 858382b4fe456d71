/* agent/cli/selection.h: turn a command's filter options into a filter. */
#pragma once
#include "audit/filter.h"

struct options;

int selection_parse(struct arena *arena, const struct options *options, struct filter **out,
                    struct error *err);

/* The options as they might be typed again; "" if there are none. */
const char *selection_describe(struct arena *arena, const struct options *options);
