/* agent/cli/starter.h: the text of a project's first policy. */
#pragma once
#include "policy/policy.h"

struct project;

struct starter {
    const char *text;
    struct policy_words warnings; /* what it leaves open; the text has them as comments too */
};

struct starter starter_write(struct arena *arena, const struct project *project,
                             const char *workspace);
