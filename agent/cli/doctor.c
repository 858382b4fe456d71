/* agent/cli/doctor.c: `picket doctor`. */
#include <cjson/cJSON.h>
#include <string.h>

#include "agent/cli/commands.h"
#include "agent/cli/options.h"
#include "agent/cli/print.h"
#include "agent/cli/supervisor.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/shortfall.h"

static int ask_once(struct arena *arena, Message **out, struct error *err)
{
    SCOPED(channel_close) struct channel channel = { .fd = -1 };
    Empty empty = EMPTY__INIT;

    if (supervisor_ask(CHANNEL_MESSAGE(DOCTOR, doctor, &empty), NULL, 0, &channel, err) < 0)
        return error_result(err);
    return channel_receive(&channel, arena, out, err);
}

static int ask(struct arena *arena, const Diagnosis **out, struct error *err)
{
    Message *reply = NULL;
    int result = -EPIPE;

    for (int tries = 0; result == -EPIPE && tries < SUPERVISOR_TRIES; tries++)
        result = ask_once(arena, &reply, err);
    if (!reply)
        return result == -EPIPE ? error_set(err, EPIPE, SUPERVISOR_SILENT) : error_result(err);
    if (reply->body_case == MESSAGE__BODY_FAILURE)
        return error_set(err, EIO, "%s", reply->failure->text);
    if (reply->body_case != MESSAGE__BODY_DIAGNOSIS)
        return error_set(err, EPROTO, "picketd's reply is no diagnosis");
    *out = reply->diagnosis;
    return 0;
}

static const char *limit_reason(const char *name)
{
    for (enum shortfall_kind kind = 0; kind < SHORTFALL_KINDS; kind++)
        if (strcmp(shortfall_describe(kind)->name, name) == 0)
            return shortfall_describe(kind)->reason;
    return "this picket is too old to describe it";
}

static void print_finding(const Finding *finding)
{
    print_line(stdout, "%-9s %-4s %s", finding->name, finding->works ? "yes" : "no",
               finding->detail);
    if (finding->remedy[0])
        print_line(stdout, "%15sremedy: %s", "", finding->remedy);
    for (size_t i = 0; i < finding->n_standing_limits; i++)
        print_line(stdout, "%15sstanding limit %s: %s", "", finding->standing_limits[i],
                   limit_reason(finding->standing_limits[i]));
}

static void print_diagnosis(const Diagnosis *diagnosis)
{
    print_line(stdout, "Linux %s, cgroups %s", diagnosis->kernel, diagnosis->cgroups);
    putchar('\n');
    for (size_t i = 0; i < diagnosis->n_findings; i++)
        print_finding(diagnosis->findings[i]);
    putchar('\n');
    if (diagnosis->engine[0])
        print_line(stdout, "Sandboxes can start, and use the %s engine.", diagnosis->engine);
    else
        puts("No sandbox can start on this host.");
}

/* An empty text is null. */
static void add_text(struct arena *arena, cJSON *object, const char *key, const char *text)
{
    memory_or_abort(text[0] ? cJSON_AddStringToObject(object, key, text_to_utf8(arena, text))
                            : cJSON_AddNullToObject(object, key));
}

static cJSON *finding_json(struct arena *arena, const Finding *finding)
{
    cJSON *object = memory_or_abort(cJSON_CreateObject());

    add_text(arena, object, "name", finding->name);
    cJSON_AddBoolToObject(object, "works", finding->works);
    add_text(arena, object, "detail", finding->detail);
    add_text(arena, object, "remedy", finding->remedy);

    cJSON *limits = memory_or_abort(cJSON_AddArrayToObject(object, "standing_limits"));

    for (size_t i = 0; i < finding->n_standing_limits; i++)
        cJSON_AddItemToArray(limits,
                             cJSON_CreateString(text_to_utf8(arena, finding->standing_limits[i])));
    return object;
}

static void print_json(struct arena *arena, const Diagnosis *diagnosis, const char *failure)
{
    cJSON *object = memory_or_abort(cJSON_CreateObject());

    cJSON_AddBoolToObject(object, "ok", diagnosis->engine[0] != '\0');
    add_text(arena, object, "error", failure);
    add_text(arena, object, "kernel", diagnosis->kernel);
    add_text(arena, object, "cgroups", diagnosis->cgroups);
    add_text(arena, object, "engine", diagnosis->engine);

    cJSON *findings = memory_or_abort(cJSON_AddArrayToObject(object, "findings"));

    for (size_t i = 0; i < diagnosis->n_findings; i++)
        cJSON_AddItemToArray(findings, finding_json(arena, diagnosis->findings[i]));

    SCOPED(scope_free) char *json = memory_or_abort(cJSON_PrintUnformatted(object));

    cJSON_Delete(object);
    puts(json);
}

int command_doctor(struct arena *arena, const struct options *options)
{
    const Diagnosis unknown = DIAGNOSIS__INIT, *diagnosis = &unknown;
    struct error err;
    const bool failed = ask(arena, &diagnosis, &err) < 0;

    if (options->json)
        print_json(arena, diagnosis, failed ? err.text : "");
    else if (failed)
        return print_failure(STATUS_NO, err.text);
    else
        print_diagnosis(diagnosis);
    return diagnosis->engine[0] ? 0 : STATUS_NO;
}
