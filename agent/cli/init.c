/* agent/cli/init.c: `picket init`. */
#include "agent/cli/commands.h"
#include "agent/cli/print.h"

int command_init(struct arena *arena, const struct options *options)
{
    (void)arena;
    (void)options;
    return print_failure(STATUS_USAGE, "this version does not have `picket init`");
}
