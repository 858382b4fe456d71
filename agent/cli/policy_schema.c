/* agent/cli/policy_schema.c: `picket policy schema`. */
#include "agent/cli/commands.h"
#include "agent/cli/print.h"

int command_policy_schema(struct arena *arena, const struct options *options)
{
    (void)arena;
    (void)options;
    return print_failure(STATUS_USAGE, "this version does not have `picket policy schema`");
}
