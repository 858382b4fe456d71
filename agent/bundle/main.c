/* agent/bundle/main.c: `picket bundle`, and the processes that fetch and examine for picketd. */
#include <sodium/core.h>
#include <stdlib.h>
#include <string.h>

#include "agent/bundle/command.h"
#include "agent/bundle/errand.h"

int main(int argc, char **argv)
{
    if (argc < 1 || sodium_init() < 0)
        return EXIT_FAILURE;
    return strcmp(argv[0], "--bundle") == 0 ? command_run(argc - 1, argv + 1) : errand_run();
}
