/* tests/sanitized/canary.c: commit a fault with no stderr, to show that reports are caught. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    close(STDERR_FILENO);
    if (argc == 2 && strcmp(argv[1], "overflow") == 0)
        return INT_MAX - 1 + argc == argv[0][0];

    char *volatile bytes = calloc(1, 1);
    const char beyond = bytes[argc];

    free(bytes);
    return beyond;
}
