/* policy/screen/context.c: turn a command, or a line of JSON, into the context that rules judge. */
#include <errno.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/screen/rules.h"

/* Nothing is quoted: a quote would part `sh -c 'rm -rf /'` from a rule that ends in `/$`, and let
 * an argument's own quotes change the text that a rule looks for. */
static const char *join(struct arena *arena, struct policy_words argv)
{
    size_t size = 1;

    for (size_t i = 0; i < argv.count; i++)
        size += strlen(argv.items[i]) + 1;

    char *line = arena_alloc(arena, size), *end = line;
    for (size_t i = 0; i < argv.count; i++)
        end = stpcpy(stpcpy(end, i ? " " : ""), argv.items[i]);
    return line;
}

struct screen_decision screen_command(struct arena *arena, const struct policy *policy,
                                      struct policy_words argv)
{
    struct value context = { .kind = VALUE_MAP };

    if (!policy->screen)
        return screen_judge(arena, policy, &context);

    const char *const fields[][2] = {
        { "agent_id", policy->name },
        { "action", "execute" },
        { "code", join(arena, argv) },
    };

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        ARENA_APPEND(
            arena, context.entries, context.count,
            (struct value_entry){ value_of_text(arena, fields[i][0]),
                                  value_of_text(arena, text_to_utf8(arena, fields[i][1])) });
    value_index(arena, &context);
    return screen_judge(arena, policy, &context);
}

int screen_json(struct arena *arena, const struct policy *policy, const char *bytes, size_t size,
                struct screen_decision *out, struct error *err)
{
    struct value *context = NULL;

    if (size > (size_t)SCREEN_MAX_CONTEXT_MIB << 20)
        return error_set(err, EFBIG, "the context passes the limit of %d MiB",
                         SCREEN_MAX_CONTEXT_MIB);
    if (value_from_json(arena, bytes, size, &context, err) < 0)
        return error_result(err);
    if (context->kind != VALUE_MAP)
        return error_set(err, EINVAL, "the context is %s, not a JSON object",
                         value_kind_name(context));
    *out = screen_judge(arena, policy, context);
    return 0;
}
