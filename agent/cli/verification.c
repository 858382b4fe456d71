/* agent/cli/verification.c: print what checking the log came to. */
#include "agent/cli/verification.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "agent/cli/answer.h"
#include "agent/cli/print.h"
#include "audit/policies.h"
#include "audit/segment.h"
#include "base/arena.h"
#include "base/json.h"
#include "base/scope.h"
#include "base/text.h"

#define BAD_POLICY "the text does not have the hash that it is named for"

static const char *records(struct arena *arena, uint64_t seq, uint64_t last_seq)
{
    return seq == last_seq ? arena_printf(arena, "record %" PRIu64, seq)
                           : arena_printf(arena, "records %" PRIu64 " to %" PRIu64, seq, last_seq);
}

static const char *counted(struct arena *arena, uint64_t count, const char *noun)
{
    return arena_printf(arena, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

static size_t named_policies(const struct verify_result *result)
{
    return MIN(result->bad_policy_count, VERIFY_MAX_POLICIES);
}

static bool has_more(const struct verify_result *result)
{
    return result->findings.has_more || result->bad_policy_count > VERIFY_MAX_POLICIES;
}

static void print_problems(struct arena *arena, const char *directory,
                           const struct verify_result *result)
{
    print_line(stdout, "NOT WHOLE: %s", directory);
    for (size_t i = 0; i < result->findings.count; i++) {
        const struct finding *finding = &result->findings.items[i];
        const struct finding_place place = finding->place;

        print_line(stdout, "%s: %s: %s: %s",
                   place.segment
                       ? arena_printf(arena, "%s:%" PRIu64,
                                      segment_path(arena, directory, place.segment), place.line)
                       : directory,
                   records(arena, finding->seq, finding->last_seq),
                   finding_kind_name(finding->kind), finding->detail);
    }
    for (size_t i = 0; i < named_policies(result); i++)
        print_line(stdout, "%s: edited: " BAD_POLICY,
                   policies_path(arena, directory, result->bad_policies[i].hex));
    if (has_more(result))
        puts("There is more, which is not listed.");
}

static void print_extent(struct arena *arena, const char *directory,
                         const struct verify_result *result)
{
    const struct vouch *vouch = &result->vouch;

    print_line(stdout, "whole: %s: %s in %s, and %s", directory,
               records(arena, vouch->start_seq, result->last_seq),
               counted(arena, result->segment_count, "segment"),
               counted(arena, result->policy_count, "policy text"));
    if (vouch->start_seq > 1)
        printf("Rotation dropped %s.\n", records(arena, 1, vouch->start_seq - 1));
    if (vouch->checkpoint_count > 0)
        printf("Signed up to record %" PRIu64 ", in %s.\n", vouch->signed_seq,
               counted(arena, vouch->checkpoint_count, "checkpoint"));
    for (size_t i = 0; vouch->checkpoint_count > 0 && i < vouch->keys.count; i++)
        printf("Key: %s\n", vouch->keys.keys[i].hex);
    if (vouch->signed_seq < result->last_seq)
        printf("No checkpoint covers %s.\n",
               records(arena, vouch->signed_seq + 1, result->last_seq));
    if (vouch->exported)
        printf("It agrees with %s, up to record %" PRIu64 ".\n",
               counted(arena, vouch->agreed_count, "exported checkpoint"), vouch->agreed_through);
    else
        puts("Root could have cut or rewritten it; only --checkpoint can show that.");
}

void verification_print(struct arena *arena, const char *directory,
                        const struct verify_result *result)
{
    (verify_is_whole(result) ? print_extent : print_problems)(arena, directory, result);
    if (result->has_unfinished_line)
        puts("The last line is unfinished, and was left out.");
    if (result->has_unusable_copy)
        puts(CHECKPOINT_ANCHOR_FILE " or " CHECKPOINT_LATEST_FILE " is damaged, and was left out.");
}

/* Raw text, since cJSON writes large numbers with an exponent. */
static void add_number(struct arena *arena, cJSON *object, const char *key, uint64_t number)
{
    cJSON_AddRawToObject(object, key, arena_printf(arena, "%" PRIu64, number));
}

static cJSON *add_problem(cJSON *list, const char *kind, const char *detail)
{
    cJSON *object = memory_or_abort(cJSON_CreateObject());

    cJSON_AddItemToArray(list, object);
    cJSON_AddStringToObject(object, "kind", kind);
    cJSON_AddStringToObject(object, "detail", detail);
    return object;
}

/* Files are named from the log's directory. */
static void add_problems(struct arena *arena, cJSON *list, const struct verify_result *result)
{
    for (size_t i = 0; i < result->findings.count; i++) {
        const struct finding *finding = &result->findings.items[i];
        cJSON *object = add_problem(list, finding_kind_name(finding->kind), finding->detail);

        add_number(arena, object, "seq", finding->seq);
        add_number(arena, object, "last_seq", finding->last_seq);
        if (finding->place.segment == 0)
            continue;
        cJSON_AddStringToObject(object, "file",
                                segment_path(arena, "", finding->place.segment) + 1);
        add_number(arena, object, "line", finding->place.line);
    }
    for (size_t i = 0; i < named_policies(result); i++)
        cJSON_AddStringToObject(add_problem(list, finding_kind_name(FINDING_EDITED), BAD_POLICY),
                                "file", policies_path(arena, "", result->bad_policies[i].hex) + 1);
}

void verification_print_json(struct arena *arena, const char *directory,
                             const struct verify_result *result)
{
    SCOPED(json_release) cJSON *object = memory_or_abort(cJSON_CreateObject());
    const struct vouch *vouch = &result->vouch;

    cJSON_AddBoolToObject(object, "whole", verify_is_whole(result));
    cJSON_AddStringToObject(object, "directory", text_for_terminal(arena, directory));
    add_number(arena, object, "first_seq", vouch->start_seq);
    add_number(arena, object, "last_seq", result->last_seq);
    add_number(arena, object, "records", result->record_count);
    add_number(arena, object, "segments", result->segment_count);
    add_number(arena, object, "policies", result->policy_count);
    add_number(arena, object, "checkpoints", vouch->checkpoint_count);
    add_number(arena, object, "signed_seq", vouch->signed_seq);
    add_number(arena, object, "exported_checkpoints", vouch->agreed_count);
    add_number(arena, object, "exported_seq", vouch->agreed_through);

    cJSON *keys = cJSON_AddArrayToObject(object, "keys");

    for (size_t i = 0; i < vouch->keys.count; i++)
        cJSON_AddItemToArray(keys, cJSON_CreateString(vouch->keys.keys[i].hex));
    cJSON_AddBoolToObject(object, "unfinished_line", result->has_unfinished_line);
    cJSON_AddBoolToObject(object, "damaged_checkpoint_copy", result->has_unusable_copy);
    add_problems(arena, cJSON_AddArrayToObject(object, "problems"), result);
    cJSON_AddBoolToObject(object, "more_problems", has_more(result));

    answer_print(object);
}
