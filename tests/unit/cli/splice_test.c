/* tests/unit/cli/splice_test.c: the hook goes in once, and no other byte changes. */
#include "agent/cli/splice.h"
#include "base/arena.h"
#include "base/error.h"
#include "tests/unit/cli/rows.h"

#define HOOK "{\"path\":\"/p\"}"
#define STAGE "\"createRuntime\":[" HOOK "]"
#define HOOKS "\"hooks\":{" STAGE "}"

static struct row {
    const char *name, *before, *after; /* NULL: it is refused */
} rows[] = {
    { "empty", "{ }", "{ " HOOKS "}" },
    { "64-bit numbers", "{\"a\":[18446744073709551615, 9007199254740993]}\n",
      "{\"a\":[18446744073709551615, 9007199254740993]," HOOKS "}\n" },
    { "null hooks", "{\"hooks\" : null,\"z\":1}", "{\"hooks\" : {" STAGE "},\"z\":1}" },
    { "no stages", "{\"hooks\":{}}", "{" HOOKS "}" },
    { "another stage", "{\"hooks\":{\"prestart\":[]}}", "{\"hooks\":{\"prestart\":[]," STAGE "}}" },
    { "null stage", "{\"hooks\":{\"createRuntime\":null}}", "{" HOOKS "}" },
    { "after another hook", "{\"hooks\":{\"createRuntime\":[{}\n]}}",
      "{\"hooks\":{\"createRuntime\":[{}\n," HOOK "]}}" },
    { "there already", "{" HOOKS "}", "{" HOOKS "}" },
    { "an escaped key", "{\"hoo\\u006bs\":{}}", "{\"hoo\\u006bs\":{" STAGE "}}" },
    { "a deeper key of that name", "{\"a\":{" HOOKS "}}", "{\"a\":{" HOOKS "}," HOOKS "}" },
    { "text that looks like it", "{\"a\":\"\\\"hooks\\\":{}\"}",
      "{\"a\":\"\\\"hooks\\\":{}\"," HOOKS "}" },
    { "a later key would win", "{" HOOKS ",\"hooks\":{}}", NULL },
    { "Go ignores case", "{\"Hooks\":{}}", NULL },
    { "hooks of the wrong type", "{\"hooks\":[]}", NULL },
    { "a stage of the wrong type", "{\"hooks\":{\"createRuntime\":{}}}", NULL },
    { "a list", "[]", NULL },
    { "cut short", "{\"a\":", NULL },
    { "more follows", "{}{}", NULL },
    { "a control byte", "{\"a\":1\f}", NULL },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *after = NULL;
    struct error err;

    assert_int_equal(splice_hook(&arena, row->before, HOOK, &after, &err),
                     row->after ? 0 : -EINVAL);
    if (row->after)
        assert_string_equal(after, row->after);
}

int main(void)
{
    return ROWS_RUN(rows, check_row);
}
