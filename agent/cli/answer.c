/* agent/cli/answer.c: the JSON in which commands answer with --json. */
#include "agent/cli/answer.h"

#include <stdio.h>

#include "base/arena.h"
#include "base/scope.h"
#include "base/text.h"

void answer_add_text(cJSON *object, const char *key, const char *text)
{
    SCOPED(arena_release) struct arena scratch = { 0 };

    if (text)
        cJSON_AddStringToObject(object, key, text_for_terminal(&scratch, text));
    else
        cJSON_AddNullToObject(object, key);
}

void answer_add_label(cJSON *object, const struct compile_label *label)
{
    answer_add_text(object, "rule", label->rule);
    answer_add_text(object, "key", label->reason);
    answer_add_text(object, "written", label->written);
}

cJSON *answer_add_item(cJSON *array)
{
    cJSON *item = memory_or_abort(cJSON_CreateObject());

    cJSON_AddItemToArray(array, item);
    return item;
}

void answer_print(const cJSON *object)
{
    SCOPED(scope_free) char *json = memory_or_abort(cJSON_PrintUnformatted(object));

    puts(json);
}
