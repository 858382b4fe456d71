/* agent/cli/answer.h: the JSON in which commands answer with --json. */
#pragma once
#include "base/json.h"
#include "policy/compile.h"

/* Adds text that may hold hostile bytes, or a null for NULL. */
void answer_add_text(cJSON *object, const char *key, const char *text);

/* Adds "rule", "key" and "written". */
void answer_add_label(cJSON *object, const struct compile_label *label);

/* Adds an empty object, and returns it. */
cJSON *answer_add_item(cJSON *array);

void answer_print(const cJSON *object);
