/* agent/hook/docker.c: what Docker tells of a container. */
#include "agent/hook/docker.h"

#include <string.h>

#include "agent/hook/bounded.h"
#include "agent/hook/facts.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"

enum { PING_PATIENCE_S = 3, CALL_PATIENCE_S = 30 };

static int ping(struct arena *arena, const void *host, struct error *err)
{
    SCOPED(docker_close) struct docker *docker = NULL;

    return docker_open(arena, host, &docker, err);
}

int docker_reach(struct arena *arena, const char *host, int patience_s, struct docker **out,
                 struct error *err)
{
    const char *name = arena_printf(arena, "Docker at %s", host[0] ? host : DOCKER_USUAL_HOST);
    ProtobufCBinaryData ignored;

    if (bounded_run(arena, &(struct bounded_job){ name, patience_s, ping, host }, &ignored, err) ==
        -ETIMEDOUT)
        return error_result(err);
    return docker_open(arena, host, out, err);
}

static int get(struct docker *docker, const char *path, cJSON **out, struct error *err)
{
    return docker_ask(docker, &(struct docker_call){ .path = path, .patience_s = CALL_PATIENCE_S },
                      out, err);
}

/* dockerd's own record of a container, and the data directory that holds it. */
static int read_record(struct arena *arena, const char *within, const char *id, cJSON **out,
                       const char **out_directory, struct error *err)
{
    for (const char *at = within; at[0] && at[1]; at = path_parent(arena, at)) {
        const char *path = arena_printf(arena, "%s/containers/%s/config.v2.json", at, id);

        *out_directory = at;
        if (access(path, F_OK) == 0)
            return facts_read(path, out, err);
    }
    return error_set(err, ENOENT, "dockerd's record of the container is not found");
}

static const char *started_as(const cJSON *record)
{
    return json_text(json_member(record, "Config"), "Image");
}

static int check_named(Target *target, const char *image_id, struct arena *arena, struct error *err)
{
    if (target->n_images > 0)
        return 0;
    target->container->image = arena_strdup(arena, image_id);
    return error_set(err, ENODATA, "its image has no name; give it one with `docker tag`");
}

int docker_read_summary(struct arena *arena, struct docker *docker, const cJSON *summary,
                        const char *within, Target *target, struct error *err)
{
    const char *image = json_text(summary, "Image"), *image_id = json_text(summary, "ImageID");
    const char *directory = NULL;
    SCOPED(json_release) cJSON *record = NULL;
    SCOPED(json_release) cJSON *found = NULL;
    const cJSON *name = NULL;

    /* The others are "/other/alias", one for each link. */
    cJSON_ArrayForEach(name, json_member(summary, "Names"))
    {
        if (cJSON_IsString(name) && strrchr(name->valuestring, '/') == name->valuestring)
            facts_set_name(arena, target, name->valuestring);
    }
    facts_set_labels(arena, target, json_member(summary, "Labels"));

    /* Once a tag has moved, the list gives the id in its place. Whatever names the old image still
     * has are not the one that a glob was written for. */
    if (facts_is_image_id(image, image_id)) {
        if (read_record(arena, within, target->container->id, &record, &directory, err) < 0)
            return error_within(err, "Docker gives only the id of its image");
        image = started_as(record);
    }
    if (get(docker, arena_printf(arena, "/images/%s/json", docker_escape(docker, image_id)), &found,
            err) < 0 &&
        err->code != ENOENT)
        return error_result(err);
    facts_add_image(arena, target, image, image_id);
    facts_add_images(arena, target, json_member(found, "RepoTags"));
    facts_add_images(arena, target, json_member(found, "RepoDigests"));
    return check_named(target, image_id, arena, err);
}

static int ask_api(struct arena *arena, const char *host, Target *target, struct error *err)
{
    const char *id = target->container->id;
    SCOPED(docker_close) struct docker *docker = NULL;
    SCOPED(json_release) cJSON *list = NULL;
    const cJSON *summary = NULL;

    if (docker_reach(arena, host, PING_PATIENCE_S, &docker, err) < 0)
        return error_result(err);

    const char *filter = docker_escape(docker, arena_printf(arena, "{\"id\":[\"%s\"]}", id));

    if (get(docker, arena_printf(arena, "/containers/json?all=1&filters=%s", filter), &list, err) <
        0)
        return error_result(err);
    cJSON_ArrayForEach(summary, list)
    {
        if (strcmp(json_text(summary, "Id"), id) == 0)
            return docker_read_summary(arena, docker, summary, target->root, target, err);
    }
    return error_set(err, ENOENT,
                     "the Docker that the set-up names does not list it; see `picket hook setup "
                     "docker`");
}

static int read_files(struct arena *arena, Target *target, struct error *err)
{
    SCOPED(json_release) cJSON *record = NULL;
    SCOPED(json_release) cJSON *names = NULL;
    const char *directory = NULL;
    const cJSON *repository = NULL, *name = NULL;

    if (read_record(arena, target->root, target->container->id, &record, &directory, err) < 0)
        return error_result(err);
    facts_set_name(arena, target, json_text(record, "Name"));
    if (!target->has_labels && json_member(record, "Config"))
        facts_set_labels(arena, target, json_member(json_member(record, "Config"), "Labels"));

    const char *image_id = json_text(record, "Image");

    if (facts_read(arena_printf(arena, "%s/image/%s/repositories.json", directory,
                                json_text(record, "Driver")),
                   &names, err) < 0)
        return error_result(err);
    facts_add_image(arena, target, started_as(record), image_id);
    cJSON_ArrayForEach(repository, json_member(names, "Repositories"))
    {
        cJSON_ArrayForEach(name, repository)
        {
            if (name->string && strcmp(cJSON_GetStringValue(name) ?: "", image_id) == 0)
                facts_add_image(arena, target, name->string, image_id);
        }
    }
    return check_named(target, image_id, arena, err);
}

int docker_tell(struct arena *arena, const char *host, Target *target, struct error *err)
{
    struct error ignored;
    const int result = ask_api(arena, host, target, err);

    /* A dockerd that is starting serves no request until it has restarted its containers. */
    return result == 0 || read_files(arena, target, &ignored) == 0 ? 0 : result;
}
