/* agent/hook/main.c: the program that talks to container engines for `picket`. */
#include <signal.h>
#include <string.h>

#include "agent/hook/describe.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "sandbox/record.h"

int main(int argc, char **argv)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct error err;
    Target *target = NULL;

    signal(SIGCHLD, SIG_DFL);
    if (argc != 3 || strcmp(argv[1], "describe") != 0)
        return EXIT_FAILURE;
    if (describe_container(&arena, argv[2], &target, &err) < 0) {
        fputs(err.text, stdout);
        return EXIT_FAILURE;
    }

    const ProtobufCBinaryData packed = record_pack(&arena, &target->base);

    fwrite(packed.data, 1, packed.len, stdout);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
