/* agent/hook/bounded.c: do what may hang in a child, and give up on it in time. */
#include "agent/hook/bounded.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"

enum { MAX_OUTPUT = 64 << 20 };

static _Noreturn void perform(struct arena *arena, const struct bounded_job *job, int out_fd,
                              int err_fd)
{
    const int null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    struct error err;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (dup2(null_fd, STDIN_FILENO) < 0 || dup2(out_fd, STDOUT_FILENO) < 0 ||
        dup2(err_fd, STDERR_FILENO) < 0)
        _exit(EXIT_FAILURE);
    if (job->perform(arena, job->context, &err) == 0)
        _exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    fputs(err.text, stderr);
    _exit(EXIT_FAILURE);
}

static int await(pid_t child, const struct bounded_job *job, int *out_status, struct error *err)
{
    SCOPED(scope_close) const int fd = pidfd_open(child, 0);
    struct pollfd end = { .fd = fd, .events = POLLIN };
    int result = 0;

    if (fd < 0)
        result = error_set(err, errno, "cannot wait for %s: %m", job->name);
    else if (TEMP_FAILURE_RETRY(poll(&end, 1, job->patience_s * CLOCK_MS_PER_S)) <= 0)
        result =
            error_set(err, ETIMEDOUT, "%s does not answer within %d s", job->name, job->patience_s);
    if (result < 0)
        kill(child, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child, out_status, 0));
    return result;
}

static int read_back(struct arena *arena, int fd, char **out, size_t *out_size)
{
    return lseek(fd, 0, SEEK_SET) < 0 ? -errno : file_read_fd(arena, fd, MAX_OUTPUT, out, out_size);
}

static int refuse(struct arena *arena, const struct bounded_job *job, int err_fd, struct error *err)
{
    const char *last = NULL;
    char *rest = NULL;

    read_back(arena, err_fd, &rest, NULL);
    for (const char *line; (line = strsep(&rest, "\n"));)
        last = line[0] ? line : last;
    return last ? error_set(err, EIO, "%s", last)
                : error_set(err, EIO, "%s failed, and gave no reason", job->name);
}

int bounded_run(struct arena *arena, const struct bounded_job *job, ProtobufCBinaryData *out,
                struct error *err)
{
    /* Not pipes, which a process that the child leaves behind would hold open. */
    SCOPED(scope_close) const int out_fd = memfd_create("stdout", MFD_CLOEXEC);
    SCOPED(scope_close) const int err_fd = memfd_create("stderr", MFD_CLOEXEC);
    int status = -1;
    char *answer = NULL;
    size_t size = 0;

    fflush(stdout);

    const pid_t child = out_fd < 0 || err_fd < 0 ? -1 : fork();

    if (child < 0)
        return error_set(err, errno, "cannot ask %s: %m", job->name);
    if (child == 0)
        perform(arena, job, out_fd, err_fd);
    if (await(child, job, &status, err) < 0)
        return error_result(err);
    if (status != 0)
        return refuse(arena, job, err_fd, err);
    if (read_back(arena, out_fd, &answer, &size) < 0)
        return error_set(err, EFBIG, "%s says more than %d MiB", job->name, MAX_OUTPUT >> 20);
    *out = (ProtobufCBinaryData){ size, (uint8_t *)answer };
    return 0;
}

static int become(struct arena *arena, const void *context, struct error *err)
{
    char *const *argv = context;

    (void)arena;
    closefrom(STDERR_FILENO + 1);
    execvp(argv[0], argv);
    return error_set(err, errno, "cannot run %s: %m", argv[0]);
}

int bounded_text(struct arena *arena, const char *const *argv, int patience_s, char **out,
                 struct error *err)
{
    const struct bounded_job job = { basename(argv[0]), patience_s, become, argv };
    ProtobufCBinaryData answer = { 0 };

    if (bounded_run(arena, &job, &answer, err) < 0)
        return error_result(err);
    *out = (char *)answer.data;
    return 0;
}

int bounded_json(struct arena *arena, const char *const *argv, int patience_s, cJSON **out,
                 struct error *err)
{
    char *text = NULL;

    if (bounded_text(arena, argv, patience_s, &text, err) < 0)
        return error_result(err);

    cJSON *json = cJSON_Parse(text);

    if (!json)
        return error_set(err, EBADMSG, "%s's answer is not JSON", basename(argv[0]));
    *out = json;
    return 0;
}

const char *bounded_find(struct arena *arena, const char *name)
{
    char *rest = arena_strdup(arena, getenv("PATH") ?: "");

    for (const char *directory; (directory = strsep(&rest, ":"));) {
        const char *path = path_join(arena, directory, name);

        if (directory[0] == '/' && access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}
