/* tests/bench/interleave.c: run commands in turn, and print each one's median nanoseconds.
 *
 * Usage: interleave ROUNDS COMMAND... [';' COMMAND...]... Taking turns exposes every command to the
 * same changes in the machine's load. */
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/timing.h"

enum {
    MAX_COMMANDS = 8,
    MAX_ROUNDS = 1000,
    WARM_UP_ROUNDS = 3,
    /* Lets clean-up that outlasts one command end before the next is timed. */
    PAUSE_US = 30000,
};

/* Returns -1 if the command did not succeed. */
static int64_t time_ns(char **command)
{
    pid_t pid;
    int status;

    usleep(PAUSE_US);

    const int64_t start_ns = timing_now_ns();

    if (posix_spawn(&pid, command[0], NULL, NULL, command, environ) != 0 ||
        waitpid(pid, &status, 0) < 0 || status != 0)
        return -1;
    return timing_now_ns() - start_ns;
}

/* Returns how many commands there are, or 0 if there are too many or one is empty. */
static int split_commands(char **words, char **commands[MAX_COMMANDS])
{
    int count = 0;

    while (*words) {
        if (count == MAX_COMMANDS || strcmp(*words, ";") == 0)
            return 0;
        commands[count++] = words++;
        while (*words && strcmp(*words, ";") != 0)
            words++;
        if (*words)
            *words++ = NULL;
    }
    return count;
}

int main(int argc, char **argv)
{
    char **commands[MAX_COMMANDS];
    int64_t samples_ns[MAX_COMMANDS][WARM_UP_ROUNDS + MAX_ROUNDS];
    const long rounds = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
    const int count = argc > 2 ? split_commands(argv + 2, commands) : 0;

    if (rounds < 1 || rounds > MAX_ROUNDS || count == 0) {
        fputs("usage: interleave ROUNDS COMMAND... [';' COMMAND...]...\n", stderr);
        return 2;
    }
    for (long round = 0; round < WARM_UP_ROUNDS + rounds; round++) {
        for (int i = 0; i < count; i++) {
            samples_ns[i][round] = time_ns(commands[i]);
            if (samples_ns[i][round] < 0) {
                fprintf(stderr, "interleave: %s failed\n", commands[i][0]);
                return 1;
            }
        }
    }
    for (int i = 0; i < count; i++)
        printf("%lld\n", (long long)timing_median(samples_ns[i] + WARM_UP_ROUNDS, rounds));
    return 0;
}
