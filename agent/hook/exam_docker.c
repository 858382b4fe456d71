/* agent/hook/exam_docker.c: whether Docker can be used, and whether it calls the hook. */
#include <string.h>

#include "agent/hook/docker.h"
#include "agent/hook/exam.h"
#include "agent/hook/facts.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"

enum { PING_PATIENCE_S = 10 };

static int get(struct docker *docker, const char *path, cJSON **out, struct error *err)
{
    return docker_ask(docker, &(struct docker_call){ .path = path, .patience_s = EXAM_PATIENCE_S },
                      out, err);
}

static void note_provider(struct exam *exam, bool works, const char *detail)
{
    cJSON_AddItemToObjectCS(exam->report, "docker",
                            exam_finding(exam, "docker", works, detail, ""));
}

static void check_provider(struct exam *exam, const cJSON *version, const cJSON *info)
{
    const char *driver = json_text(info, "CgroupDriver");
    const bool works = strcmp(driver, "cgroupfs") == 0 || strcmp(driver, "systemd") == 0;

    note_provider(exam, works,
                  arena_printf(exam->arena, "Docker %s, API %s, cgroup driver %s%s",
                               json_text(version, "Version"), json_text(version, "ApiVersion"),
                               driver, works ? "" : ", and Picket needs cgroupfs or systemd"));
}

static void check_setup(struct exam *exam, const cJSON *info)
{
    const char *name = json_text(info, "DefaultRuntime");
    const cJSON *runtime = json_member(json_member(info, "Runtimes"), name);
    struct error err;
    const bool works =
        site_check_command(exam->site, json_text(runtime, "path"),
                           cJSON_GetArrayItem(json_member(runtime, "runtimeArgs"), 0), "runtime",
                           &err) == 0;

    exam_note_setup(exam, "docker", works,
                    arena_printf(exam->arena, "the default runtime, %s, %s", name,
                                 works ? "adds the hook" : err.text));
}

static int list_containers(struct exam *exam, struct docker *docker, const cJSON *info,
                           struct error *err)
{
    SCOPED(json_release) cJSON *list = NULL;
    const cJSON *summary = NULL;

    if (get(docker, "/containers/json", &list, err) < 0)
        return error_result(err);
    cJSON_ArrayForEach(summary, list)
    {
        Target *target = facts_new(exam->arena, json_text(summary, "Id"));

        /* One that waits to be restarted has nothing to cover. */
        if (exam_is_covered(exam, target->container->id) ||
            strcmp(json_text(summary, "State"), "restarting") == 0)
            continue;
        if (docker_read_summary(exam->arena, docker, summary, json_text(info, "DockerRootDir"),
                                target, err) == -ETIMEDOUT)
            return error_result(err);
        exam_note_container(exam, "docker", target);
    }
    return 0;
}

void exam_docker(struct exam *exam)
{
    SCOPED(docker_close) struct docker *docker = NULL;
    SCOPED(json_release) cJSON *version = NULL;
    SCOPED(json_release) cJSON *info = NULL;
    struct error err;

    if (docker_reach(exam->arena, getenv("DOCKER_HOST") ?: "", PING_PATIENCE_S, &docker, &err) <
            0 ||
        get(docker, "/version", &version, &err) < 0 || get(docker, "/info", &info, &err) < 0) {
        note_provider(exam, false, err.text);
        if (exam->coverage && err.code != ENOENT && err.code != ECONNREFUSED)
            exam_note_unlisted(exam, "docker", &err);
        return;
    }
    check_provider(exam, version, info);
    if (!exam->coverage)
        return;
    check_setup(exam, info);
    if (list_containers(exam, docker, info, &err) < 0)
        exam_note_unlisted(exam, "docker", &err);
}
