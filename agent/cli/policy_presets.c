/* agent/cli/policy_presets.c: `picket policy presets`. */
#include <string.h>

#include "agent/cli/answer.h"
#include "agent/cli/commands.h"
#include "agent/cli/options.h"
#include "agent/cli/print.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "policy/load/preset.h"

static const char *bare_name(const struct preset *preset)
{
    return preset->name + strlen(PRESET_PREFIX);
}

static cJSON *to_json(struct arena *arena, const struct preset *preset)
{
    cJSON *object = memory_or_abort(cJSON_CreateObject());

    cJSON_AddStringToObject(object, "name", bare_name(preset));
    cJSON_AddStringToObject(object, "description", preset_description(arena, preset->text));
    cJSON_AddStringToObject(object, "text", preset->text);
    return object;
}

/* Takes the object over. */
static void print_json(cJSON *object)
{
    answer_print(object);
    cJSON_Delete(object);
}

static void list_as_json(struct arena *arena)
{
    cJSON *object = memory_or_abort(cJSON_CreateObject());
    cJSON *list = cJSON_AddArrayToObject(object, "presets");

    for (size_t i = 0; i < PRESET_COUNT; i++)
        cJSON_AddItemToArray(list, to_json(arena, preset_at(i)));
    print_json(object);
}

static void list_as_text(struct arena *arena)
{
    for (size_t i = 0; i < PRESET_COUNT; i++)
        printf("%-14s%s\n", bare_name(preset_at(i)), preset_description(arena, preset_at(i)->text));
}

static int show(struct arena *arena, const char *name, bool as_json)
{
    struct policy_source found;
    struct error err;

    if (!text_starts_with(name, PRESET_PREFIX))
        name = arena_printf(arena, PRESET_PREFIX "%s", name);
    if (preset_find(arena, name, &found, &err) < 0)
        return print_failure(STATUS_NO, text_for_terminal(arena, err.text));
    if (as_json)
        print_json(to_json(arena, &(struct preset){ found.name, found.text }));
    else
        fputs(found.text, stdout);
    return 0;
}

int command_policy_presets(struct arena *arena, const struct options *options)
{
    if (options->operands.count > 0)
        return show(arena, options->operands.items[0], options->json);
    if (options->json)
        list_as_json(arena);
    else
        list_as_text(arena);
    return 0;
}
