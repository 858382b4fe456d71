/* tests/unit/audit/mask_test.c: what is hidden in logged arguments, and what is left alone. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "audit/mask.h"
#include "base/arena.h"
#include "base/scope.h"

#define PASSED "made-up value"
/* Spelt in two parts, so that a scanner for leaked tokens finds none here. */
#define TAIL "0123456789abcdefghijABCDEFGHIJ012345"
#define ARMOUR(which)                                                                              \
    "-----" which " RSA PRIVATE"                                                                   \
    " KEY-----"

static struct row {
    const char *name, *before, *word, *masked;
    bool is_cut;
} rows[] = {
    { "a passed value", "", PASSED, "***", false },
    { "twice within a word", "", "a" PASSED "b" PASSED, "a***b***", false },
    { "only its start", "", "made-up", "made-up", false },
    { "its start, where the word was cut", "", "x made-up", "x ***", true },
    { "a GitHub token", "", "ghp_" TAIL, "***", false },
    { "one in a script", "", "curl -d t=ghp_" TAIL " x", "curl -d t=*** x", false },
    { "an API key", "", "sk-proj-" TAIL, "***", false },
    { "an AWS key id", "",
      "AKIA"
      "0123456789ABCDEF",
      "***", false },
    { "a JWT", "", "eyJ" TAIL "." TAIL "." TAIL, "***", false },
    { "a prefix within a word", "", "task-" TAIL, "task-" TAIL, false },
    { "a short look-alike", "", "sk-learn", "sk-learn", false },
    { "npm's settings", "", "npm_config_update_notifier_and_a_longer_name=1",
      "npm_config_update_notifier_and_a_longer_name=1", false },
    { "a header", "", "Authorization: Bearer abc.def", "Authorization: Bearer ***", false },
    { "a bearer alone", "", "Bearer abc", "Bearer ***", false },
    { "another header", "", "X-Api-Key: abc", "X-Api-Key: ***", false },
    { "an option", "", "--password=a b;c", "--password=***", false },
    { "an option's next word", "--token", "a b", "***", false },
    { "an option after a flag", "--no-password", "--verbose", "--verbose", false },
    { "an option in a script", "", "mysql --password abc -h x", "mysql --password *** -h x",
      false },
    { "a variable", "-c", "DB_PASSWORD='a b' run", "DB_PASSWORD='***' run", false },
    { "a variable's name for its value", "-ec", "TOKEN=$OTHER", "TOKEN=$OTHER", false },
    { "a variable as an argument", "env", "DB_PASSWORD=$a b&c,d", "DB_PASSWORD=***", false },
    { "an unknown scheme", "", "Authorization: ApiKey abc\nHost: h", "Authorization: ***\nHost: h",
      false },
    { "names however they are joined", "", "x --private-key=a PRIVATEKEY=b accessKey=c",
      "x --private-key=*** PRIVATEKEY=*** accessKey=***", false },
    { "Python", "-c", "f({'password': 'a b'}); token = abc", "f({'password': '***'}); token = ***",
      false },
    { "a secret's name in a path", "", "ASIA_PACIFIC_REPORT_2025.csv",
      "ASIA_PACIFIC_REPORT_2025.csv", false },
    { "plain words after a prefix", "", "sk-learn-tutorial-notebooks",
      "sk-learn-tutorial-notebooks", false },
    { "a hunt for keys", "-c", "grep '" ARMOUR("BEGIN") "' .; ls",
      "grep '" ARMOUR("BEGIN") "' .; ls", false },
    { "what follows a key", "-c", ARMOUR("BEGIN") "\nab+/\nc==\n" ARMOUR("END") " ls",
      ARMOUR("BEGIN") "***" ARMOUR("END") " ls", false },
    { "JSON", "", "{\"api_key\": \"abc\"}", "{\"api_key\": \"***\"}", false },
    { "a query", "", "https://h.test/?access_token=abc&a=1", "https://h.test/?access_token=***&a=1",
      false },
    { "a name that only holds the word", "", "--token-file=/a max_tokens=5",
      "--token-file=/a max_tokens=5", false },
    { "a name at the very end", "", "token=", "token=", false },
    { "a URL's password", "", "https://me:p@ss@h.test/a@b", "https://me:***@h.test/a@b", false },
    { "a URL's port", "", "https://h.test:8443/a@b", "https://h.test:8443/a@b", false },
    { "a private key", "", "k=" ARMOUR("BEGIN") "\nabc", "k=" ARMOUR("BEGIN") "***", false },
    { "nothing", "", "", "", false },
};

static void check_row(void **state)
{
    static const uint8_t key[MASK_KEY_BYTES] = { 1 };
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct row *row = *state;
    const struct mask_secret secret = mask_secret_of(key, PASSED);
    const char *words[] = { row->before, row->word };
    const struct event_words masked = mask_words(&arena, &(struct mask){ key, &secret, 1 },
                                                 (struct event_words){ words, 2 }, row->is_cut);

    assert_string_equal(masked.items[0], row->before);
    assert_string_equal(masked.items[1], row->masked);
}

static void test_what_would_take_too_long_to_search_is_hidden(void **state)
{
    enum { SIZE = 100000 };
    static const uint8_t key[MASK_KEY_BYTES] = { 1 };
    static char value[SIZE / 2], word[SIZE];
    SCOPED(arena_release) struct arena arena = { 0 };

    (void)state;
    memset(value, 'a', sizeof(value) - 1);
    value[sizeof(value) - 2] = 'b';
    memset(word, 'a', sizeof(word) - 1);

    const struct mask_secret secret = mask_secret_of(key, value);
    const char *words[] = { "true", word };
    const struct event_words masked = mask_words(&arena, &(struct mask){ key, &secret, 1 },
                                                 (struct event_words){ words, 2 }, false);

    assert_string_equal(masked.items[0], "true");
    assert_string_equal(masked.items[1] + strspn(masked.items[1], "a"), MASK_TEXT);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows) + 1] = {
        [COUNT_OF(rows)] = cmocka_unit_test(test_what_would_take_too_long_to_search_is_hidden)
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        tests[i] = (struct CMUnitTest){ .name = rows[i].name,
                                        .test_func = check_row,
                                        .initial_state = &rows[i] };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
