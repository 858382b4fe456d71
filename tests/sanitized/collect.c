/* tests/sanitized/collect.c: run a command, and fail if any sanitizer printed anything meanwhile.
 *
 *   collect CATCH.BPF.O COMMAND...
 *
 * Prints the reports on stderr as they come. Exits with STATUS_REPORTED, or as the command did. */
#include <bpf/libbpf.h>
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/sanitized/report.h"

enum { STATUS_REPORTED = 99, STATUS_BROKEN = 2, POLL_MS = 100 };

static int print_piece(void *context, void *bytes, size_t size)
{
    const struct report_piece *piece = bytes;
    int *last_pid = context;

    (void)size;
    if (piece->pid != *last_pid)
        fprintf(stderr, "\nSANITIZER REPORT from %s, pid %d:\n", piece->name, piece->pid);
    fputs(piece->text, stderr);
    *last_pid = piece->pid;
    return 0;
}

static struct ring_buffer *open_ring(const char *path, int *last_pid)
{
    struct bpf_object *object = bpf_object__open(path);

    if (!object || bpf_object__load(object) < 0 ||
        !bpf_program__attach(bpf_object__next_program(object, NULL)))
        return NULL;
    return ring_buffer__new(bpf_object__find_map_fd_by_name(object, "pieces"), print_piece,
                            last_pid, NULL);
}

int main(int argc, char **argv)
{
    int last_pid = 0, status = 0;
    pid_t child, ended;

    if (argc < 3)
        errx(STATUS_BROKEN, "usage: collect CATCH.BPF.O COMMAND...");

    struct ring_buffer *ring = open_ring(argv[1], &last_pid);

    if (!ring)
        err(STATUS_BROKEN, "cannot attach %s", argv[1]);
    if ((errno = posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ)) != 0)
        err(STATUS_BROKEN, "cannot run %s", argv[2]);
    signal(SIGINT, SIG_IGN);
    do {
        ended = waitpid(child, &status, WNOHANG);
        ring_buffer__poll(ring, POLL_MS);
    } while (ended == 0);
    if (last_pid != 0)
        errx(STATUS_REPORTED, "a sanitizer made a report; search above for SANITIZER REPORT");
    return ended > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_BROKEN;
}
