/* agent/hook/exam.c: look the host's container engines over, for `picket doctor`. */
#include "agent/hook/exam.h"

#include <ctype.h>
#include <string.h>

#include "agent/hook/ask.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "config/config.h"
#include "policy/compile.h"
#include "sandbox/container.h"
#include "sandbox/fleet.h"
#include "sandbox/match.h"

enum { SHORT_ID = 12 };

/* An empty text is null. */
static void add_text(struct exam *exam, cJSON *object, const char *key, const char *text)
{
    memory_or_abort(text[0] ? cJSON_AddStringToObject(object, key, text_to_utf8(exam->arena, text))
                            : cJSON_AddNullToObject(object, key));
}

cJSON *exam_finding(struct exam *exam, const char *name, bool works, const char *detail,
                    const char *remedy)
{
    cJSON *finding = memory_or_abort(cJSON_CreateObject());

    add_text(exam, finding, "name", name);
    cJSON_AddBoolToObject(finding, "works", works);
    add_text(exam, finding, "detail", detail);
    add_text(exam, finding, "remedy", works ? "" : remedy);
    return finding;
}

void exam_note_setup(struct exam *exam, const char *engine, bool works, const char *detail)
{
    const char *remedy = arena_printf(exam->arena, "follow `picket hook setup %s`", engine);

    cJSON_AddItemToArray(exam->engines, exam_finding(exam, engine, works, detail, remedy));
}

void exam_note_unlisted(struct exam *exam, const char *engine, const struct error *cause)
{
    const char *detail = arena_printf(exam->arena, "cannot list its containers: %s", cause->text);

    cJSON_AddItemToArray(exam->engines, exam_finding(exam, engine, false, detail, ""));
}

bool exam_is_covered(const struct exam *exam, const char *id)
{
    for (size_t i = 0; i < exam->coverage->n_containers; i++)
        if (strcmp(exam->coverage->containers[i], id) == 0)
            return true;
    return false;
}

static const char *for_shell(struct arena *arena, const char *word)
{
    const char *quoted = "";
    bool is_plain = true;

    for (const char *at = word; *at; at++) {
        is_plain = is_plain && (isalnum((unsigned char)*at) || strchr("/._-+:", *at));
        quoted = arena_printf(arena, "%s%s", quoted, *at == '\'' ? "'\\''" : (char[]){ *at, 0 });
    }
    return is_plain ? word : arena_printf(arena, "'%s'", quoted);
}

static const char *policy_of(struct arena *arena, const ContainerRule *rule)
{
    return text_starts_with(rule->policy->file, "preset:")
               ? rule->policy->file
               : path_join(arena, rule->policy->directory, rule->policy->file);
}

void exam_note_container(struct exam *exam, const char *engine, const Target *target)
{
    const Container *container = target->container;
    const ContainerRule *rule = NULL;
    const enum match_result result = match_container(exam->coverage->config, target, &rule);

    if (result == MATCH_NONE || exam_is_covered(exam, container->id))
        return;

    cJSON *entry = memory_or_abort(cJSON_CreateObject());

    add_text(exam, entry, "engine", engine);
    add_text(exam, entry, "id", container->id);
    add_text(exam, entry, "name", container->name);
    add_text(exam, entry, "image", container->image);
    add_text(exam, entry, "rule", rule->origin);
    cJSON_AddBoolToObject(entry, "certain", result == MATCH_FOUND);
    /* By id, since both engines may have the name. */
    add_text(exam, entry, "command",
             arena_printf(exam->arena, "picket attach -p %s %.*s",
                          for_shell(exam->arena, policy_of(exam->arena, rule)), SHORT_ID,
                          container->id));
    cJSON_AddItemToArray(exam->uncovered, entry);
}

static void note_config(struct exam *exam, const char *detail, const char *remedy)
{
    cJSON_AddItemToArray(exam->engines, exam_finding(exam, "config", false, detail, remedy));
}

static bool accepts_network_only(struct arena *arena, const ContainerRule *rule)
{
    const char *variables[] = { "HOME=/root", "PATH=" CONTAINER_USUAL_PATH };
    const NamedPolicy *named = rule->policy;
    struct policy_source *sources = arena_alloc(arena, named->n_sources * sizeof(*sources));
    /* A bundle's and a cluster's policies are in no file. */
    const struct policy_request request = { .file = named->file,
                                            .directory = named->directory,
                                            .workspace = CONTAINER_WORKSPACE,
                                            .environment = { variables, COUNT_OF(variables) },
                                            .from_sources = true,
                                            .sources = sources,
                                            .source_count = named->n_sources };
    struct policy policy;
    struct error err;

    for (size_t i = 0; i < named->n_sources; i++)
        sources[i] = (struct policy_source){ named->sources[i]->name, named->sources[i]->path,
                                             (char *)named->sources[i]->text.data,
                                             named->sources[i]->text.len };
    return policy_load(arena, &request, &policy, &err) == 0 && policy.engine != POLICY_ENGINE_LSM &&
           policy_accepts(&policy, SHORTFALL_ATTACH_FILES);
}

/* `file` is NULL if it does not load, and `problem` then says why. */
static void examine_config(struct exam *exam, const HostConfig *file, const struct error *problem)
{
    if (!file)
        note_config(exam, problem->text, "mend it; picketd keeps the last good one until it stops");
    else if (match_fingerprint(file) != exam->coverage->fingerprint)
        note_config(exam, "its `containers` or their policies have changed since picketd read them",
                    "send picketd a SIGHUP");
    for (size_t i = 0; file && !exam->coverage->has_lsm && i < file->n_containers; i++)
        if (!accepts_network_only(exam->arena, file->containers[i]))
            note_config(
                exam,
                arena_printf(
                    exam->arena,
                    "no container that matches %s can start, since this host has no lsm engine",
                    file->containers[i]->origin),
                "get lsm; or to have only network rules, name a policy file with accept_weaker: "
                "[attach-files, raw-sockets]");
}

/* Returns NULL if no containers are configured, and else why they cannot be checked, or "". */
static const char *survey(struct exam *exam, const HostConfig *file)
{
    const bool has_none = file && file->n_containers == 0;
    const Coverage *coverage = NULL;
    struct error err;

    if (geteuid() != 0) {
        error_describe(&err, EPERM, "only root can check them; run this under sudo");
    } else if (ask_coverage(exam->arena, exam->site, &coverage, &err) == 0) {
        exam->coverage = coverage->config->n_containers > 0 || !has_none ? coverage : NULL;
        return exam->coverage ? "" : NULL;
    }
    return has_none ? NULL : arena_strdup(exam->arena, err.text);
}

cJSON *exam_report(struct arena *arena, const struct site *site)
{
    struct exam exam = { arena, site, .report = memory_or_abort(cJSON_CreateObject()) };
    HostConfig *file = NULL;
    struct error problem;
    const bool loads = config_load(arena, site->layout.config_dir, &file, &problem) == 0 &&
                       fleet_recall(arena, site->layout.data_dir, file, &file, &problem) == 0;
    const char *obstacle = survey(&exam, loads ? file : NULL);
    cJSON *containers = memory_or_abort(obstacle ? cJSON_CreateObject() : cJSON_CreateNull());

    cJSON_AddItemToObjectCS(exam.report, "containers", containers);
    if (obstacle) {
        add_text(&exam, containers, "error", obstacle);
        exam.engines = memory_or_abort(cJSON_AddArrayToObject(containers, "engines"));
        exam.uncovered = memory_or_abort(cJSON_AddArrayToObject(containers, "uncovered"));
    }
    exam_docker(&exam);
    if (exam.coverage) {
        examine_config(&exam, loads ? file : NULL, &problem);
        exam_podman(&exam);
        exam_containerd(&exam);
    }
    return exam.report;
}
