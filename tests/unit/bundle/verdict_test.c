/* tests/unit/bundle/verdict_test.c: which bundle may follow which, and what a signature covers. */
#include <sodium/core.h>

#include "base/arena.h"
#include "bundle/manifest.h"
#include "bundle/signature.h"
#include "bundle/tar.h"
#include "bundle/verdict.h"
#include "tests/unit/policy/named_rows.h"

enum { OLD, NEW, STRANGER, KEYS, HELD_VERSION = 5 };

static struct secret_key secrets[KEYS];
static struct minisign_public publics[KEYS];
static ProtobufCBinaryData keys[KEYS];

/* In force is prod 5, signed by OLD. Trusted are the keys from `first_trusted` to NEW. */
static const struct row {
    const char *name, *expected, *bundle, *wanted, *comment;
    int version, signer, first_trusted;
} rows[] = {
    { "a later one", "taken", "prod", "prod", "", 6, OLD, OLD },
    { "the same", "in force", "prod", "prod", "", 5, NEW, OLD },
    { "an older one", "version", "prod", "prod", "", 4, OLD, OLD },
    { "an older one by another key", "version", "prod", "prod", "", 4, NEW, OLD },
    { "other contents", "version", "prod", "prod", "# x", 5, OLD, OLD },
    { "another fleet's", "name", "staging", "prod", "", 6, OLD, OLD },
    { "after a move to another fleet", "taken", "staging", "staging", "", 1, OLD, OLD },
    { "after the signer is removed", "taken", "prod", "prod", "", 1, NEW, NEW },
    { "the same, signed anew", "taken", "prod", "prod", "", 5, NEW, NEW },
    { "by the removed key", "signature", "prod", "prod", "", 6, OLD, NEW },
    { "by a stranger", "signature", "prod", "prod", "", 6, STRANGER, OLD },
};

static ProtobufCBinaryData bytes_of(char *text)
{
    return (ProtobufCBinaryData){ strlen(text), (uint8_t *)text };
}

static struct verdict_case make(struct arena *arena, const struct row *row)
{
    const char *text = arena_printf(arena, "{format: 1, name: %s, version: %d, containers: []} %s",
                                    row->bundle, row->version, row->comment);
    struct shelf shelf = { .arena = arena };
    struct verdict_case made = { .keys = keys + row->first_trusted,
                                 .key_count = STRANGER - row->first_trusted,
                                 .name = row->wanted };
    struct error err;

    assert_int_equal(
        shelf_add(&shelf, (struct shelf_file){ MANIFEST_FILE, text, strlen(text) }, &err), 0);
    assert_int_equal(tar_pack(&shelf, &made.archive, &err), 0);
    made.signature = bytes_of(signature_make(arena, &secrets[row->signer], made.archive, "c"));
    return made;
}

static struct verdict_case make_held(struct arena *arena)
{
    return make(arena, &(struct row){ .bundle = "prod", .comment = "", .version = HELD_VERSION });
}

static void check_row(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct verdict_case first = make_held(&arena);
    struct verdict_case second = make(&arena, *state);
    struct verdict verdict;

    verdict_reach(&arena, &first, &verdict);
    assert_non_null(second.held = verdict.part);
    verdict_reach(&arena, &second, &verdict);
    assert_false(verdict.reason && verdict.part);
    assert_string_equal(verdict.reason
                            ?: verdict.part ? "taken"
                                            : "in force",
                        ((const struct row *)*state)->expected);
}

static void assert_each_change_is_refused(const struct verdict_case *asked, uint8_t *from,
                                          const uint8_t *end)
{
    struct verdict verdict;

    for (uint8_t *at = from; at < end; at++) {
        SCOPED(arena_release) struct arena arena = { 0 };

        *at ^= 1;
        verdict_reach(&arena, asked, &verdict);
        assert_string_equal(verdict.reason ?: "none", "signature");
        assert_null(verdict.name);
        *at ^= 1;
    }
}

static void all_but_the_untrusted_comment_is_covered(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct verdict_case asked = make_held(&arena);
    const ProtobufCBinaryData archive = asked.archive, signature = asked.signature;

    (void)state;
    assert_each_change_is_refused(&asked, archive.data, archive.data + archive.len);
    assert_each_change_is_refused(&asked, memchr(signature.data, '\n', signature.len),
                                  signature.data + signature.len);
}

static void a_name_from_a_url_is_not_repeated(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct verdict_case asked = make_held(&arena);
    struct verdict verdict;

    (void)state;
    asked.name = "s3cret";
    asked.hides_name = true;
    verdict_reach(&arena, &asked, &verdict);
    assert_like(verdict.problem.text, "...add 'name: prod'...");
    assert_null(strstr(verdict.problem.text, "s3cret"));
}

static void a_damaged_secret_key_signs_nothing(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct secret_key key = secrets[OLD], parsed;
    struct error err;

    (void)state;
    memset(key.core.checksum, 0, sizeof(key.core.checksum));
    assert_int_equal(secret_key_parse(secret_key_format(&arena, &key), &parsed, &err), 0);
    key.core.key[sizeof(key.core.key) - 1] ^= 1;
    assert_int_equal(secret_key_parse(secret_key_format(&arena, &key), &parsed, &err), -EINVAL);
    assert_like(err.text, "the key is damaged...");
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows) + 3] = {
        [COUNT_OF(rows)] = cmocka_unit_test(all_but_the_untrusted_comment_is_covered),
        cmocka_unit_test(a_name_from_a_url_is_not_repeated),
        cmocka_unit_test(a_damaged_secret_key_signs_nothing),
    };

    if (sodium_init() < 0)
        return 1;
    for (size_t i = 0; i < KEYS; i++) {
        secret_key_generate(&secrets[i]);
        publics[i] = secret_key_public(&secrets[i]);
        keys[i] = (ProtobufCBinaryData){ sizeof(publics[i]), (uint8_t *)&publics[i] };
    }
    NAME_ROWS(tests, rows, name, check_row);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
