/* agent/cli/wrapper.c: `picket hook runtime`. */
#include "agent/cli/wrapper.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/cli/print.h"
#include "agent/cli/splice.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"

enum { MAX_CONFIG = 64 << 20, LOG_MODE = 0644 };

struct wrapper {
    const char *runtime, *docker, *root, *timeout;
};

/* What runc's arguments ask for. */
struct call {
    const char *log, *bundle;
    bool makes_container;
};

static const char *const making_commands[] = { "create", "run", "restore", NULL };
static const char *const other_commands[] = { "checkpoint", "delete", "events", "exec",
                                              "features",   "kill",   "list",   "pause",
                                              "ps",         "resume", "spec",   "start",
                                              "state",      "update", NULL };

static bool is_among(const char *word, const char *const *list)
{
    while (*list && strcmp(word, *list) != 0)
        list++;
    return *list;
}

/* As Go reads an option: with one dash or two, and the value after "=" or in the next word. */
static bool take_value(const char ***at, const char *name, const char **out)
{
    const char *word = **at;
    const size_t dashes = strspn(word, "-");

    if (dashes == 0 || !text_starts_with(word + dashes, name))
        return false;
    word += dashes + strlen(name);
    if (word[0] == '=')
        *out = word + 1;
    else if (word[0] == '\0' && (*at)[1])
        *out = *++*at;
    else
        return false;
    return true;
}

/* A word that is no command is passed over, so that the value of an option that we do not know
 * cannot hide a `create`. */
static struct call read_call(const char **at)
{
    struct call call = { .bundle = "." };
    const char *ignored = NULL;

    for (; *at && !is_among(*at, making_commands) && !is_among(*at, other_commands); at++)
        if (!take_value(&at, "log", &call.log))
            take_value(&at, "root", &ignored);
    call.makes_container = *at && is_among(*at, making_commands);
    for (; *at; at++)
        if (!take_value(&at, "bundle", &call.bundle))
            take_value(&at, "b", &call.bundle);
    return call;
}

static int read_options(const char **at, struct wrapper *wrapper, struct error *err)
{
    for (; *at && strcmp(*at, "--") != 0; at++)
        if (!take_value(&at, "runtime", &wrapper->runtime) &&
            !take_value(&at, "docker", &wrapper->docker) &&
            !take_value(&at, "root", &wrapper->root) &&
            !take_value(&at, "timeout", &wrapper->timeout))
            return error_set(
                err, EINVAL,
                "`picket hook runtime` does not take %s; see `picket hook setup docker`", *at);
    return *at ? 0
               : error_set(err, EINVAL,
                           "`picket hook runtime` needs -- before runc's arguments; see `picket "
                           "hook setup docker`");
}

static void add_option(cJSON *words, const char *name, const char *value)
{
    if (!value)
        return;
    cJSON_AddItemToArray(words, memory_or_abort(cJSON_CreateString(name)));
    cJSON_AddItemToArray(words, memory_or_abort(cJSON_CreateString(value)));
}

static char *print_hook(const char *picket, const struct wrapper *wrapper)
{
    static const char *const command[] = { "picket", "hook", "run" };
    SCOPED(json_release) cJSON *hook = memory_or_abort(cJSON_CreateObject());
    cJSON *words = memory_or_abort(cJSON_CreateStringArray(command, COUNT_OF(command)));

    add_option(words, "--docker", wrapper->docker);
    add_option(words, "--root", wrapper->root);
    add_option(words, "--timeout", wrapper->timeout);
    memory_or_abort(cJSON_AddStringToObject(hook, "path", picket));
    cJSON_AddItemToObjectCS(hook, "args", words);
    return memory_or_abort(cJSON_PrintUnformatted(hook));
}

static int add_hook(struct arena *arena, const char *path, const char *hook, struct error *err)
{
    char *before = NULL;
    const char *after = NULL;
    struct stat st = { 0 };
    int result =
        stat(path, &st) < 0 ? -errno : file_read(arena, AT_FDCWD, path, MAX_CONFIG, &before, NULL);

    if (result == 0 && splice_hook(arena, before, hook, &after, err) < 0)
        return error_within(err, "cannot add the hook to %s", path);
    if (result == 0)
        result = file_replace(AT_FDCWD, path, after, strlen(after));
    if (result == 0 && chmod(path, st.st_mode & ACCESSPERMS) < 0)
        result = -errno;
    if (result < 0)
        return error_set(err, -result, "cannot add the hook to %s: %s", path, strerror(-result));
    return 0;
}

/* containerd shows the user the last error in this log, and not our stderr. */
static void log_failure(struct arena *arena, const char *path, const char *text)
{
    SCOPED(scope_close)
    const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, LOG_MODE);
    SCOPED(json_release) cJSON *entry = memory_or_abort(cJSON_CreateObject());

    cJSON_AddStringToObject(entry, "level", "error");
    cJSON_AddStringToObject(entry, "msg", print_render(arena, PRINT_PREFIX, text, ""));

    SCOPED(scope_free) char *line = memory_or_abort(cJSON_PrintUnformatted(entry));

    if (fd >= 0)
        dprintf(fd, "%s\n", line);
}

static int become(struct arena *arena, const char *picket, const char **words, const char **rest,
                  const struct call *call, struct error *err)
{
    /* The hook takes --docker, even an empty one, to mean that the container is Docker's. */
    struct wrapper wrapper = { .runtime = "runc", .docker = "" };

    if (read_options(words, &wrapper, err) < 0)
        return error_result(err);
    if (call->makes_container) {
        SCOPED(scope_free) char *hook = print_hook(picket, &wrapper);

        if (add_hook(arena, path_join(arena, call->bundle, "config.json"), hook, err) < 0)
            return error_result(err);
    }
    rest[0] = wrapper.runtime;
    execvp(wrapper.runtime, (char *const *)rest);
    return error_set(err, errno, "cannot run %s: %m; correct --runtime in Docker's daemon.json",
                     wrapper.runtime);
}

int wrapper_become_runtime(struct arena *arena, const char *picket, const char **words,
                           struct error *err)
{
    const char **rest = words;

    while (*rest && strcmp(*rest, "--") != 0)
        rest++;

    const struct call call = read_call(*rest ? rest + 1 : words);
    const int result = become(arena, picket, words, rest, &call, err);

    if (call.log)
        log_failure(arena, call.log, err->text);
    return result;
}
