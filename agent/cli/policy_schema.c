/* agent/cli/policy_schema.c: `picket policy schema`. */
#include <stdio.h>

#include "agent/cli/commands.h"
#include "base/embed.h"

EMBED(policy_schema_text, "picket.schema.json");

int command_policy_schema(struct arena *arena, const struct options *options)
{
    (void)arena;
    (void)options;
    fputs(policy_schema_text, stdout);
    return 0;
}
