/* tests/fuzz/screen_fuzz.c: any bytes as a rule's value and as a context get a decision. */
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/screen.h"

static const char *const operators[] = { "eq", "gt", "in", "contains", "matches" };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void judge(struct arena *arena, const char *test, const char *value, const char *found)
{
    const char *text = arena_printf(arena,
                                    "base: false\nrules:\n name: a\n action: deny\n condition:\n"
                                    "  field: f\n  operator: %s\n  value: %s",
                                    test, value);
    const char *context = arena_printf(arena, "{\"f\": %s}", found);
    const struct policy_source source = { "p", "/p", text, strlen(text) };
    const struct policy_request request = { .file = "p",
                                            .directory = "/",
                                            .workspace = "/w",
                                            .from_sources = true,
                                            .sources = &source,
                                            .source_count = 1 };
    struct screen_decision decision;
    struct policy policy;
    struct error err;

    if (policy_load(arena, &request, &policy, &err) == 0 &&
        screen_json(arena, &policy, context, strlen(context), &decision, &err) == 0 &&
        (!decision.action || !decision.reason))
        abort();
}

/* The first line is the value, and the rest is what the context holds. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    char *rest = arena_strndup(&arena, (const char *)data, size);
    const char *value = strsep(&rest, "\n");

    for (size_t i = 0; i < COUNT_OF(operators); i++)
        judge(&arena, operators[i], value, rest ?: "\"a\"");
    return 0;
}
