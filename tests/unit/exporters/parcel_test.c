/* tests/unit/exporters/parcel_test.c: what a line becomes in each format. */
#include "base/arena.h"
#include "exporters/parcel.h"
#include "tests/unit/policy/named_rows.h"

#define LINE(fields)                                                                               \
    "{\"v\":1,\"seq\":7,\"time\":\"2025-03-01T09:30:00.123456Z\",\"host\":\"box\"," fields "}"
#define WHO                                                                                        \
    ",\"pid\":412,\"ppid\":400,\"uid\":0,\"exe\":\"/usr/bin/cat\",\"policy\":\"p\",\"count\":2"
#define TRIED(kind, op, verdict, target)                                                           \
    LINE("\"kind\":\"" kind "\",\"op\":\"" op "\",\"verdict\":\"" verdict                          \
         "\",\"target\":\"" target "\"" WHO)
#define BARE(kind, op) LINE("\"kind\":\"" kind "\",\"op\":\"" op "\"")

/* `fields` lists what must be there besides what the class requires, as path=JSON. */
static const struct row {
    const char *name, *line;
    int type_uid;
    const char *fields;
} rows[] = {
    { "read", TRIED("file", "read", "denied", "/a/key"), 100102,
      "file.name=\"key\" action_id=2 disposition_id=2 severity_id=3 actor.process.pid=412 count=2 "
      "actor.process.user.uid=\"0\" actor.process.parent_process.pid=400 policy.name=\"p\"" },
    { "write", TRIED("file", "write", "allowed", "/"), 100103,
      "file.name=\"/\" action_id=1 disposition_id=1 severity_id=1" },
    { "create", TRIED("file", "create", "would_deny", "/a"), 100101,
      "action_id=3 disposition_id=15" },
    { "delete", BARE("file", "delete"), 100104, "" },
    { "rename", LINE("\"kind\":\"file\",\"op\":\"rename\",\"target\":\"/a\",\"to\":\"/b\""), 100105,
      "file_result.path=\"/b\"" },
    { "setattr", BARE("file", "setattr"), 100106, "" },
    { "link", BARE("file", "link"), 100199, "activity_name=\"link\"" },
    { "exec",
      LINE("\"kind\":\"exec\",\"op\":\"exec\",\"target\":\"/bin/ls\",\"argv\":[\"ls\"],"
           "\"container\":{\"id\":\"c1\",\"name\":\"web\",\"image\":\"nginx\"}" WHO),
      100701,
      "process.name=\"ls\" process.cmd_line=\"ls\" actor.process.name=\"cat\" "
      "process.container.image.name=\"nginx\"" },
    { "map", TRIED("exec", "map", "denied", "/a.so"), 100199, "" },
    { "connect", TRIED("net", "connect", "denied", "192.0.2.1:443"), 400101,
      "dst_endpoint.ip=\"192.0.2.1\" dst_endpoint.port=443 connection_info.direction_id=2" },
    { "send", TRIED("net", "send", "denied", "[2001:db8::1]:53"), 400106,
      "dst_endpoint.ip=\"2001:db8::1\" dst_endpoint.port=53" },
    { "a Unix socket", TRIED("net", "connect", "denied", "unix:/run/a:1"), 400101,
      "dst_endpoint.name=\"unix:/run/a:1\"" },
    { "listen", TRIED("net", "listen", "denied", "0.0.0.0:80"), 400101,
      "connection_info.direction_id=1" },
    { "socket", BARE("net", "socket"), 400199, "" },
    { "resolve", TRIED("dns", "resolve", "denied", "a.example"), 400301,
      "query.hostname=\"a.example\"" },
    { "drop", BARE("dns", "drop"), 400399, "" },
    { "privilege", TRIED("privilege", "mount", "denied", "/mnt"), 100799, "" },
    { "privilege with no process", BARE("privilege", "syscall"), 100799, "" },
    { "a checkpoint",
      LINE("\"kind\":\"lifecycle\",\"op\":\"checkpoint\",\"checkpoint\":{\"through\":6}"), 99,
      "unmapped.checkpoint.through=6" },
    { "a heartbeat",
      LINE("\"kind\":\"lifecycle\",\"op\":\"heartbeat\",\"heartbeat\":{\"version\":\"1.2\","
           "\"config_sha256\":\"cd\",\"host_policies\":[{\"name\":\"n\",\"sha256\":\"ab\","
           "\"mode\":\"audit\"}]}"),
      99,
      "severity_id=1 device.agent_list.0.version=\"1.2\" device.agent_list.0.uid_alt=\"cd\" "
      "device.agent_list.0.policies.0.uid=\"ab\" device.agent_list.0.policies.0.is_applied=false" },
    { "a refused bundle",
      LINE("\"kind\":\"lifecycle\",\"op\":\"bundle-refused\",\"detail\":\"older\""), 99,
      "severity_id=3 status_detail=\"older\"" },
    { "a pod, denied by the host policy",
      LINE("\"kind\":\"file\",\"op\":\"read\",\"host_policy\":\"corp\",\"pod\":\"web-0\","
           "\"namespace\":\"shop\",\"container\":{\"id\":\"c1\"}" WHO),
      100102,
      "policy.name=\"corp\" policy.type actor.process.container.orchestrator=\"Kubernetes\" "
      "actor.process.container.tags.0.value=\"web-0\" "
      "actor.process.container.tags.1.value=\"shop\"" },
    { "an uncovered pod", BARE("lifecycle", "uncovered"), 99, "severity_id=3" },
    { "a loss", LINE("\"kind\":\"loss\",\"verdict\":\"allowed\",\"count\":9"), 99,
      "activity_name=\"loss\" severity_id=3" },
    { "a kind to come", BARE("tool", "call"), 99, "" },
};

static const cJSON *follow(struct arena *arena, const cJSON *value, const char *path)
{
    char *rest = arena_strdup(arena, path);

    for (const char *key; (key = strsep(&rest, "."));)
        value = cJSON_IsArray(value) ? cJSON_GetArrayItem(value, key[0] - '0')
                                     : json_member(value, key);
    return value;
}

/* Each word is a path, alternatives parted by |, or path=JSON. */
static void assert_has(struct arena *arena, const cJSON *ocsf, const char *words)
{
    char *rest = arena_strdup(arena, words);

    for (char *word; (word = strsep(&rest, " ")) && word[0];) {
        char *paths = strsep(&word, "=");
        const char *first = paths;
        const cJSON *value = NULL;

        while (paths && !value)
            value = follow(arena, ocsf, strsep(&paths, "|"));
        if (!value)
            fail_msg("%s is missing", first);
        if (word)
            assert_string_equal(parcel_print(arena, value), word);
    }
}

static const char *required_by(int class_uid)
{
    switch (class_uid) {
    case 1001:
        return "actor.process.pid|actor.process.uid file.name file.type_id";
    case 1007:
        return "actor.process.pid|actor.process.uid process.pid|process.uid";
    case 4001:
    case 4003:
        return "src_endpoint.hostname|dst_endpoint.ip|dst_endpoint.name";
    default:
        return "";
    }
}

static void check_row(void **state)
{
    const struct row *row = *state;
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(parcel_release) struct parcel parcel = { 0 };

    assert_true(parcel_make(&arena, row->line, &(struct parcel_form){ .is_ocsf = true }, &parcel));

    SCOPED(json_release) cJSON *ocsf = cJSON_Parse(parcel.json);

    assert_has(&arena, ocsf,
               arena_printf(&arena,
                            "type_uid=%d class_uid=%d category_uid=%d activity_id=%d severity_id "
                            "time=1740821400123 metadata.version=\"1.8.0\" metadata.product.name "
                            "metadata.uid=\"%s\" device.hostname=\"box\" device.type_id",
                            row->type_uid, row->type_uid / 100, row->type_uid / 100000,
                            row->type_uid % 100, json_text(parcel.event, "id")));
    assert_has(&arena, ocsf, required_by(row->type_uid / 100));
    assert_has(&arena, ocsf, row->fields);
    assert_true(cJSON_Compare(json_member(ocsf, "unmapped"), parcel.event, true));
}

static void check_what_is_no_event(void **state)
{
    static const char *const lines[] = { "",
                                         "{}",
                                         "{\"v\":1}",
                                         LINE("\"a\":\"\xff\""),
                                         LINE("\"a\":"),
                                         LINE("\"a\":1") "x",
                                         "{\"v\":1,\"time\":\"2025-03-01\"}" };
    SCOPED(arena_release) struct arena arena = { 0 };
    struct parcel parcel;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_false(parcel_make(&arena, lines[i], &(struct parcel_form){ 0 }, &parcel));
}

static void check_ascii(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(parcel_release) struct parcel parcel = { 0 };

    (void)state;
    assert_true(parcel_make(&arena, LINE("\"a\":\"\xc3\xa9\xf0\x9f\x98\x80\""),
                            &(struct parcel_form){ .is_ascii = true }, &parcel));
    assert_like(parcel.json, "{\"v\":1,\"id\":\"...\",\"seq\":7,...\"\\u00e9\\ud83d\\ude00\"}");
    assert_int_equal(parcel.time_ns, 1740821400123456000);
}

static void check_the_longest_event_is_cut_to_fit(void **state)
{
    static const char *const keys[] = { "target",       "to",        "target_hex", "to_hex",
                                        "name",         "rule",      "policy",     "exe",
                                        "sandbox_name", "workspace", "detail" };
    const struct parcel_form form = { .is_ocsf = true, .is_ascii = true, .max_bytes = 7700 };
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(parcel_release) struct parcel parcel = { 0 };
    SCOPED(json_release) cJSON *event = cJSON_Parse(BARE("file", "rename"));
    cJSON *argv = cJSON_AddArrayToObject(event, "argv");
    const char *text = memset(arena_alloc(&arena, 4096), '\1', 4095);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        cJSON_AddStringToObject(event, keys[i], text);
        cJSON_AddItemToArray(argv, cJSON_CreateString(text));
    }
    assert_true(parcel_make(&arena, parcel_print(&arena, event), &form, &parcel));
    assert_in_range(strlen(parcel.json), 1, form.max_bytes);

    SCOPED(json_release) cJSON *ocsf = cJSON_Parse(parcel.json);

    assert_has(&arena, ocsf, "unmapped.truncated=true unmapped.seq=7");
    assert_int_equal(strlen(json_text(parcel.event, "id")), 2 * PARCEL_ID_BYTES);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows) + 3] = {
        cmocka_unit_test(check_what_is_no_event),
        cmocka_unit_test(check_ascii),
        cmocka_unit_test(check_the_longest_event_is_cut_to_fit),
    };

    NAME_ROWS(tests + 3, rows, name, check_row);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
