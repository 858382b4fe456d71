#include "agent/cli/commands.h"

int command_audit_test(struct arena *arena, const struct options *options)
{
    (void)arena;
    (void)options;
    return STATUS_USAGE;
}
