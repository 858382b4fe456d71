/* tests/bench/net_worker.c: time network calls, one request a line from stdin.
 *
 * Usage: net_worker ADDRESS. A request is "WHAT PORT NUMBER", and `jobs` lists each WHAT. The
 * answer is a line of nanoseconds. Under QEMU's -icount shift=0 a nanosecond is one instruction. */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/bench/timing.h"

enum { MIB = 1 << 20, BATCHES = 9, CONNECTS_PER_BATCH = 100, MAX_LINE = 64 };
enum { DNS_HEADER = 12, DNS_ANSWER_COUNT_AT = 7, DNS_MAX = 512 };

static int connected(const struct sockaddr_in *to, int type)
{
    const int fd = socket(AF_INET, type, 0);

    if (fd < 0 || connect(fd, (const struct sockaddr *)to, sizeof(*to)) < 0)
        err(1, "connect");
    return fd;
}

/* The time of connect() alone, then that of socket, connect and close with their deferred work. */
static void time_connects(const struct sockaddr_in *to, long type)
{
    int64_t calls_ns[BATCHES * CONNECTS_PER_BATCH], batches_ns[BATCHES];
    size_t count = 0;

    for (int batch = 0; batch < BATCHES; batch++) {
        const int64_t batch_start_ns = timing_now_ns();

        for (int i = 0; i < CONNECTS_PER_BATCH; i++) {
            const int fd = socket(AF_INET, (int)type, 0);
            const int64_t start_ns = timing_now_ns();

            if (fd < 0 || connect(fd, (const struct sockaddr *)to, sizeof(*to)) < 0)
                err(1, "connect");
            calls_ns[count++] = timing_now_ns() - start_ns;
            close(fd);
        }
        batches_ns[batch] = (timing_now_ns() - batch_start_ns) / CONNECTS_PER_BATCH;
    }
    printf("%lld %lld\n", (long long)timing_median(calls_ns, count),
           (long long)timing_median(batches_ns, BATCHES));
}

/* Sends `mib` MiB, and then reads until the other side closes. */
static void time_transfer(const struct sockaddr_in *to, long mib)
{
    static char buffer[MIB];
    const int fd = connected(to, SOCK_STREAM);
    const int64_t start_ns = timing_now_ns();
    ssize_t size;

    for (; mib > 0; mib--)
        if (send(fd, buffer, MIB, 0) != MIB)
            err(1, "send");
    shutdown(fd, SHUT_WR);
    while ((size = recv(fd, buffer, MIB, 0)) > 0)
        continue;
    if (size < 0)
        err(1, "recv");
    printf("%lld\n", (long long)(timing_now_ns() - start_ns));
    close(fd);
}

/* Asks for the address of NUMBER.bench.test from a new socket, as a C library would. */
static void time_lookup(const struct sockaddr_in *to, long number)
{
    char packet[DNS_MAX] = { 0, 1, 1, 0, 0, 1 };
    const int name_size = snprintf(packet + DNS_HEADER, MAX_LINE, "\4%04ld\5bench\4test", number);
    const size_t size = DNS_HEADER + (size_t)name_size + 5;

    packet[size - 3] = packet[size - 1] = 1; /* type A, class IN */

    const int64_t start_ns = timing_now_ns();
    const int fd = connected(to, SOCK_DGRAM);

    if (send(fd, packet, size, 0) < 0 || recv(fd, packet, sizeof(packet), 0) < DNS_HEADER)
        err(1, "lookup");
    close(fd);
    if (packet[DNS_ANSWER_COUNT_AT] != 1)
        errx(1, "the lookup gave no address");
    printf("%lld\n", (long long)(timing_now_ns() - start_ns));
}

/* Prints 1 if a connection is refused, which shows that a policy is in force. */
static void try_connect(const struct sockaddr_in *to, long unused)
{
    const int fd = socket(AF_INET, SOCK_STREAM, 0);

    (void)unused;
    if (fd < 0)
        err(1, "socket");
    printf("%d\n", connect(fd, (const struct sockaddr *)to, sizeof(*to)) < 0);
    close(fd);
}

static const struct job {
    const char *name;
    void (*run)(const struct sockaddr_in *to, long number);
} jobs[] = {
    { "connects", time_connects },
    { "transfer", time_transfer },
    { "lookup", time_lookup },
    { "try", try_connect },
    { NULL, NULL },
};

int main(int argc, char **argv)
{
    struct sockaddr_in to = { .sin_family = AF_INET };
    char line[MAX_LINE];

    if (argc != 2 || inet_pton(AF_INET, argv[1], &to.sin_addr) != 1)
        errx(2, "usage: net_worker ADDRESS");
    while (fgets(line, sizeof(line), stdin)) {
        char *rest = line;
        const char *name = strsep(&rest, " ");
        const struct job *job = jobs;

        while (job->name && strcmp(job->name, name) != 0)
            job++;
        if (!job->name || !rest)
            errx(2, "bad request");
        to.sin_port = htons((uint16_t)strtol(rest, &rest, 10));
        job->run(&to, strtol(rest, NULL, 10));
        fflush(stdout);
    }
    return 0;
}
