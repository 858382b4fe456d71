/* agent/cli/bundle.c: `picket bundle`, which is a program that picketd carries. */
#include <errno.h>
#include <unistd.h>

#include "agent/cli/commands.h"
#include "agent/cli/print.h"
#include "agent/cli/spawn.h"
#include "base/arena.h"

int command_bundle(struct arena *arena, const char *const *words)
{
    const char *program = spawn_find_picketd(arena), **argv = NULL;
    size_t count = 0;

    ARENA_APPEND(arena, argv, count, program);
    ARENA_APPEND(arena, argv, count, "--bundle");
    do
        ARENA_APPEND(arena, argv, count, *words);
    while (*words++);
    execvp(program, (char *const *)argv);
    return print_failure(
        STATUS_USAGE,
        arena_printf(arena, "cannot run %s: %m; it belongs beside picket or on PATH", program));
}
