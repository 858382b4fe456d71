/* policy/diff/witness.c: look for a context that one policy's `rules` treat more mildly. */
#include "policy/diff/witness.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/json.h"
#include "base/scope.h"

enum { MAX_WORK = 5000000, MAX_ELEMENTS = 64, MAX_TEXT_BYTES = 256 };

static void add_text(cJSON *guesses, const char *text)
{
    if (strlen(text) <= MAX_TEXT_BYTES)
        cJSON_AddItemToArray(guesses, cJSON_CreateString(text));
}

static void add_near(cJSON *guesses, const struct value *value)
{
    static const int steps[] = { 0, 1, -1 };

    if (value->kind == VALUE_TEXT)
        add_text(guesses, value->text);
    else if (value->kind == VALUE_BOOLEAN)
        cJSON_AddItemToArray(guesses, cJSON_CreateBool(value->number != 0));
    else if (value_is_number(value) && isfinite(value->number))
        for (size_t i = 0; i < COUNT_OF(steps); i++)
            cJSON_AddItemToArray(guesses, cJSON_CreateNumber(value->number + steps[i]));
}

/* What a simple pattern matches: its first alternatives, with each part once. */
static const char *sample_of(struct arena *arena, const char *pattern)
{
    char *sample = arena_alloc(arena, strlen(pattern) + 1), *end = sample;

    for (const char *at = pattern; *at; at++) {
        if (at[0] == '\\' && at[1]) {
            const char kind = *++at;

            if (!strchr("bAZ", kind))
                *end++ = (char)(kind == 's' ? ' ' : kind == 'd' ? '1' : kind);
        } else if (at[0] == '(' && at[1] == '?') {
            at += strcspn(at, ":)") - !strpbrk(at, ":)");
        } else if (at[0] == '|') {
            at += strcspn(at, ")") - 1;
        } else if (at[0] == '[' && strchr(at, ']')) {
            *end++ = (char)(at[1] == '^' ? 'x' : at[1]);
            at = strchr(at, ']');
        } else if (!strchr("^$()*+?", *at)) {
            *end++ = (char)(*at == '.' ? 'x' : *at);
        }
    }
    return sample;
}

static void add_guesses(struct arena *arena, cJSON *guesses, const struct screen_rule *rule)
{
    if (!rule->field)
        return;
    if (rule->test == SCREEN_MATCHES)
        add_text(guesses, sample_of(arena, rule->value->text));
    else
        add_near(guesses, rule->value);
    for (size_t i = 0; i < rule->value->count && i < MAX_ELEMENTS; i++)
        add_near(guesses, rule->value->entries[i].key ?: rule->value->entries[i].value);
}

static enum witness_level level_of(const struct screen_decision *decision)
{
    return !decision->allowed                                                 ? WITNESS_REFUSED
           : strcmp(decision->action, screen_action_names[SCREEN_AUDIT]) == 0 ? WITNESS_RECORDED
                                                                              : WITNESS_ALLOWED;
}

static size_t count_rules(const struct policy *policy)
{
    size_t count = 1;

    for (size_t i = 0; policy->screen && i < policy->screen->file_count; i++)
        count += policy->screen->files[i]->rule_count;
    return count;
}

static const char *try_context(struct arena *arena, struct witness_search *search,
                               const struct screen_rule *strict, const cJSON *context)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    SCOPED(scope_free) char *json = memory_or_abort(cJSON_PrintUnformatted(context));
    struct screen_decision was, is;
    struct error err;

    search->work += count_rules(search->from) + count_rules(search->to);
    if (search->work > MAX_WORK ||
        screen_json(&scratch, search->from, json, strlen(json), &was, &err) < 0 ||
        screen_json(&scratch, search->to, json, strlen(json), &is, &err) < 0)
        return NULL;
    return level_of(&is) < level_of(&was) && was.origin.file == strict->origin.file &&
                   was.origin.line == strict->origin.line &&
                   was.origin.column == strict->origin.column
               ? arena_strdup(arena, json)
               : NULL;
}

/* The guesses for one field, which both rules may test. */
static cJSON *guesses_for(struct arena *arena, const struct screen_rule *rule,
                          const struct screen_rule *also)
{
    cJSON *guesses = memory_or_abort(cJSON_CreateArray());

    add_guesses(arena, guesses, rule);
    if (also) {
        const int own_count = cJSON_GetArraySize(guesses);

        add_guesses(arena, guesses, also);

        const char *one = cJSON_GetStringValue(guesses->child);
        const char *two = cJSON_GetStringValue(cJSON_GetArrayItem(guesses, own_count));

        if (one && two) {
            add_text(guesses, arena_printf(arena, "%s %s", one, two));
            add_text(guesses, arena_printf(arena, "%s %s", two, one));
        }
    }
    add_text(guesses, "example");
    if (rule->field)
        cJSON_AddItemToArray(guesses, cJSON_CreateNumber(0));
    return guesses;
}

const char *witness_find(struct arena *arena, struct witness_search *search,
                         const struct screen_rule *strict, const struct screen_rule *mild)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const bool is_shared = strict->field && mild->field && value_equals(strict->field, mild->field);
    SCOPED(json_release) cJSON *firsts = guesses_for(&scratch, strict, is_shared ? mild : NULL);
    SCOPED(json_release) cJSON *seconds = guesses_for(&scratch, mild, NULL);
    const bool has_second = mild->field && !is_shared;
    const char *found = NULL;

    for (cJSON *first = firsts->child; first && !found; first = first->next) {
        for (cJSON *second = seconds->child; second && !found && search->work <= MAX_WORK;
             second = has_second ? second->next : NULL) {
            SCOPED(json_release) cJSON *context = memory_or_abort(cJSON_CreateObject());

            if (strict->field)
                cJSON_AddItemReferenceToObject(context, strict->field->text, first);
            if (has_second)
                cJSON_AddItemReferenceToObject(context, mild->field->text, second);
            found = try_context(arena, search, strict, context);
        }
    }
    return found;
}
