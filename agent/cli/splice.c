/* agent/cli/splice.c: add a hook to the text of an OCI config.json. */
#include "agent/cli/splice.h"

#include <stdbool.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/json.h"
#include "base/scope.h"

#define SPACE " \t\r\n"

/* One value, in a text that is known to be JSON. */
struct span {
    const char *start, *end;
};

static const char *skip(const char *at, const char *bytes)
{
    return at + strspn(at, bytes);
}

static struct span value_at(const char *at)
{
    struct span value = { skip(at, SPACE ",:"), NULL };

    cJSON_Delete(memory_or_abort(cJSON_ParseWithOpts(value.start, &value.end, false)));
    return value;
}

/* runc takes a key in any case, and the last of several. It must not read another than we change.
 */
static int find_member(struct span object, const char *key, struct span *out, struct error *err)
{
    *out = (struct span){ 0 };
    for (const char *at = object.start + 1; *(at = skip(at, SPACE ",")) != '}';) {
        SCOPED(json_release) cJSON *name = memory_or_abort(cJSON_ParseWithOpts(at, &at, false));
        const struct span value = value_at(at);

        at = value.end;
        if (strcasecmp(name->valuestring, key) != 0)
            continue;
        if (out->start || strcmp(name->valuestring, key) != 0)
            return error_set(err, EINVAL, "\"%s\" is there twice, or in another spelling", key);
        *out = value;
    }
    return 0;
}

static const char *replace(struct arena *arena, const char *text, struct span old, const char *new)
{
    return arena_printf(arena, "%.*s%s%s", (int)(old.start - text), text, new, old.end);
}

static const char *append(struct arena *arena, const char *text, struct span list, const char *item)
{
    const char *last = list.end - 1;

    return replace(arena, text, (struct span){ last, last },
                   skip(list.start + 1, SPACE) == last ? item : arena_printf(arena, ",%s", item));
}

/* `old` is null or absent. */
static const char *put(struct arena *arena, const char *text, struct span object, struct span old,
                       const char *key, const char *value)
{
    return old.start ? replace(arena, text, old, value)
                     : append(arena, text, object, arena_printf(arena, "\"%s\":%s", key, value));
}

static bool is_empty(struct span value)
{
    return !value.start || value.start[0] == 'n';
}

static bool has_hook(const cJSON *config, const char *hook)
{
    SCOPED(json_release) cJSON *ours = cJSON_Parse(hook);
    const cJSON *other = NULL;

    cJSON_ArrayForEach(other, json_member(json_member(config, "hooks"), "createRuntime"))
    {
        if (cJSON_Compare(other, ours, true))
            return true;
    }
    return false;
}

static int add_to_hooks(struct arena *arena, const char *text, struct span hooks, const char *hook,
                        const char **out, struct error *err)
{
    struct span stage;

    if (hooks.start[0] != '{')
        return error_set(err, EINVAL, "\"hooks\" is not an object");
    if (find_member(hooks, "createRuntime", &stage, err) < 0)
        return error_result(err);
    if (!is_empty(stage) && stage.start[0] != '[')
        return error_set(err, EINVAL, "\"createRuntime\" is not a list");
    *out = is_empty(stage)
               ? put(arena, text, hooks, stage, "createRuntime", arena_printf(arena, "[%s]", hook))
               : append(arena, text, stage, hook);
    return 0;
}

/* cJSON takes any control byte for a space, and JSON does not. */
static bool has_stray_byte(const char *text)
{
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' && !strchr(SPACE, *at))
            return true;
    return false;
}

int splice_hook(struct arena *arena, const char *config, const char *hook, const char **out,
                struct error *err)
{
    SCOPED(json_release) cJSON *parsed = cJSON_ParseWithOpts(config, NULL, true);
    const char *changed = NULL;
    struct span hooks;

    if (!parsed || *skip(config, SPACE) != '{' || has_stray_byte(config))
        return error_set(err, EINVAL, "it is not a JSON object");

    const struct span top = value_at(config);

    if (find_member(top, "hooks", &hooks, err) < 0)
        return error_result(err);
    if (is_empty(hooks))
        changed = put(arena, config, top, hooks, "hooks",
                      arena_printf(arena, "{\"createRuntime\":[%s]}", hook));
    else if (add_to_hooks(arena, config, hooks, hook, &changed, err) < 0)
        return error_result(err);
    *out = has_hook(parsed, hook) ? config : changed;
    return 0;
}
