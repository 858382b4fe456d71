/* tests/bench/event_source.c: make attempts that all differ, at a steady rate.
 *
 * Usage: event_source send|create WHERE COUNT PER_SECOND. WHERE is the first of a run of addresses,
 * or a directory. A rate of 0 is as fast as can be. Prints how many were refused, and the
 * nanoseconds that it took. */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/bench/timing.h"

enum { FIRST_PORT = 1024, PORTS = 60000, NS_PER_SECOND = 1000000000, PAUSE_US = 1000 };

static bool is_send_refused(const char *first, long number)
{
    static int fd = -1;
    const struct sockaddr_in to = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)(FIRST_PORT + number % PORTS)),
        .sin_addr.s_addr = htonl(ntohl(inet_addr(first)) + (uint32_t)(number / PORTS)),
    };

    if (fd < 0 && (fd = socket(AF_INET, SOCK_DGRAM, 0)) < 0)
        err(1, "socket");
    return sendto(fd, "", 1, 0, (const struct sockaddr *)&to, sizeof(to)) < 0;
}

static bool is_create_refused(const char *directory, long number)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%ld", directory, number);
    return close(open(path, O_WRONLY | O_CREAT, S_IRUSR)) < 0;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "usage: event_source send|create WHERE COUNT PER_SECOND");

    const bool sends = strcmp(argv[1], "send") == 0;
    const long count = strtol(argv[3], NULL, 10), rate = strtol(argv[4], NULL, 10);
    const int64_t start_ns = timing_now_ns();
    long refused = 0;

    for (long i = 0; i < count; i++) {
        while (rate && timing_now_ns() - start_ns < i * NS_PER_SECOND / rate)
            usleep(PAUSE_US);
        refused += (sends ? is_send_refused : is_create_refused)(argv[2], i);
    }
    printf("%ld %lld\n", refused, (long long)(timing_now_ns() - start_ns));
    return 0;
}
