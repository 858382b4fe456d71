/* tests/bench/open_loop.c: print the nanoseconds that one open and close of a file take.
 *
 * Usage: open_loop PROBE FILE... The files are opened in turn. Also prints whether PROBE opens,
 * which shows if a policy is in force. Under QEMU's -icount shift=0 a nanosecond is one
 * instruction. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/bench/timing.h"

/* A batch spans several timer ticks, so the deferred freeing of files is counted too. */
enum { BATCHES = 9, OPENS_PER_BATCH = 4000 };

int main(int argc, char **argv)
{
    char **files = argv + 2;
    int64_t batches_ns[BATCHES];

    if (argc < 3) {
        fputs("usage: open_loop PROBE FILE...\n", stderr);
        return 2;
    }
    for (int batch = 0; batch < BATCHES; batch++) {
        const int64_t start_ns = timing_now_ns();

        for (int i = 0; i < OPENS_PER_BATCH; i++) {
            const char *file = files[i % (argc - 2)];
            const int fd = open(file, O_RDONLY | O_CLOEXEC);

            if (fd < 0) {
                perror(file);
                return 1;
            }
            close(fd);
        }
        batches_ns[batch] = timing_now_ns() - start_ns;
    }
    printf("%.1f %s\n", (double)timing_median(batches_ns, BATCHES) / OPENS_PER_BATCH,
           open(argv[1], O_RDONLY | O_CLOEXEC) < 0 ? "refused" : "opened");
    return 0;
}
