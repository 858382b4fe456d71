/* agent/hook/exam_containerd.c: whether containerd gives the hook to the containers of pods. */
#include <argz.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "agent/hook/bounded.h"
#include "agent/hook/exam.h"
#include "agent/hook/facts.h"
#include "agent/hook/toml.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"

#define USUAL_ADDRESS "/run/containerd/containerd.sock"
#define USUAL_SETTINGS "/etc/containerd/config.toml"

enum { MAX_PROC_FILE = 1 << 20 };

/* 0 unless root listens there. */
static pid_t find_server(const char *path)
{
    SCOPED(scope_close)
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    struct ucred peer = { 0 };

    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) < 0)
        return 0;
    return peer.uid == 0 ? peer.pid : 0;
}

static const char *settings_of(struct arena *arena, pid_t pid)
{
    const char *path = USUAL_SETTINGS, *before = "";
    char *words = "";
    size_t size = 0;

    file_read(arena, AT_FDCWD, arena_printf(arena, "/proc/%d/cmdline", pid), MAX_PROC_FILE, &words,
              &size);
    for (const char *word = NULL; (word = argz_next(words, size, word)); before = word) {
        if (strcmp(before, "--config") == 0 || strcmp(before, "-c") == 0)
            path = word;
        else if (text_starts_with(word, "--config="))
            path = strchr(word, '=') + 1;
    }
    return path_join(arena, arena_printf(arena, "/proc/%d/cwd", pid), path);
}

/* As it is in the containerd that comes with Docker. */
static bool has_cri_off(struct arena *arena, const char *settings)
{
    struct toml_strings plugins = { 0 };

    toml_next(arena, &settings, "disabled_plugins", &plugins);
    for (size_t i = 0; i < plugins.count; i++)
        if (strcmp(plugins.items[i], "cri") == 0 ||
            strcmp(plugins.items[i], "io.containerd.grpc.v1.cri") == 0)
            return true;
    return false;
}

static int check_spec(const struct site *site, const char *path, struct error *err)
{
    SCOPED(json_release) cJSON *spec = NULL;
    const cJSON *hook = NULL;

    if (facts_read(path, &spec, err) < 0)
        return error_result(err);
    error_describe(err, ENOENT, "has no createRuntime hook");
    cJSON_ArrayForEach(hook, json_member(json_member(spec, "hooks"), "createRuntime"))
    {
        if (site_check_command(site, json_text(hook, "path"),
                               cJSON_GetArrayItem(json_member(hook, "args"), 1), "run", err) == 0)
            return 0;
    }
    return error_within(err, "%s", path);
}

/* The dump gives each runtime a table, with its base_runtime_spec even if that is empty. */
static int check_runtimes(struct exam *exam, const char *settings, struct error *err)
{
    static const char table[] = ".containerd.runtimes.";
    size_t count = 0;

    for (const char *at = settings; (at = strstr(at, table));) {
        struct toml_strings spec = { 0 };

        at += strlen(table);

        const char *name = arena_strndup(exam->arena, at, strcspn(at, "]\n"));

        if (strchr(name, '.'))
            continue;
        if (!toml_next(exam->arena, &at, "base_runtime_spec", &spec) || spec.count == 0 ||
            !spec.items[0][0])
            return error_set(err, ENOENT, "runtime %s has no base_runtime_spec", name);
        if (check_spec(exam->site, spec.items[0], err) < 0)
            return error_within(err, "runtime %s", name);
        count++;
    }
    return count > 0 ? 0 : error_set(err, ENOENT, "no runtime has a base_runtime_spec");
}

void exam_containerd(struct exam *exam)
{
    const pid_t pid = find_server(getenv("CONTAINERD_ADDRESS") ?: USUAL_ADDRESS);
    char *settings = NULL;
    struct error err;

    if (pid <= 0)
        return;

    /* containerd merges the file with its imports and its defaults. */
    const char *const argv[] = { "containerd", "--config", settings_of(exam->arena, pid),
                                 "config",     "dump",     NULL };

    if (bounded_text(exam->arena, argv, EXAM_PATIENCE_S, &settings, &err) < 0) {
        error_prefix(&err, "cannot read its configuration");
        exam_note_setup(exam, "containerd", false, err.text);
    } else if (!has_cri_off(exam->arena, settings)) {
        const bool works = check_runtimes(exam, settings, &err) == 0;

        exam_note_setup(exam, "containerd", works,
                        works ? "each runtime's base_runtime_spec adds the hook" : err.text);
    }
}
