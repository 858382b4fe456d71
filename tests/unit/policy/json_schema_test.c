/* tests/unit/policy/json_schema_test.c: picket.schema.json has just the keys that the loader
 * reads. tests/e2e/test_schema.py holds it to the loader's values. */
#include <cjson/cJSON.h>

#include "base/embed.h"
#include "policy/load/keys.h"
#include "tests/unit/policy/named_rows.h"

EMBED(schema_text, "picket.schema.json");

static const struct row {
    const char *name; /* under "definitions", but for the first */
    const struct schema_key *keys;
} rows[] = { { "policy", keys_of_policy }, { "rule", keys_of_rule }, { "test", keys_of_test } };

static void assert_same_keys(const cJSON *object, const struct schema_key *keys)
{
    const cJSON *properties = cJSON_GetObjectItemCaseSensitive(object, "properties");
    int count = 0;

    assert_true(cJSON_IsFalse(cJSON_GetObjectItem(object, "additionalProperties")));
    for (; keys->name; keys++) {
        const cJSON *property = cJSON_GetObjectItemCaseSensitive(properties, keys->name);

        if (!property != (!keys->read && !keys->section))
            fail_msg("the schema and the loader disagree on the key '%s'", keys->name);
        if (!property)
            continue;
        count++;
        assert_true(cJSON_IsString(cJSON_GetObjectItem(property, "description")));
        if (keys->section)
            assert_same_keys(property, keys->section);
    }
    assert_int_equal(cJSON_GetArraySize(properties), count);
}

static void check_row(void **state)
{
    const struct row *row = *state;
    cJSON *schema = cJSON_Parse(schema_text);
    const cJSON *definitions = cJSON_GetObjectItem(schema, "definitions");

    assert_same_keys(row == rows ? schema : cJSON_GetObjectItem(definitions, row->name), row->keys);
    cJSON_Delete(schema);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows)];

    NAME_ROWS(tests, rows, name, check_row);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
