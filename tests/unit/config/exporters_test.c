/* tests/unit/config/exporters_test.c: what `exporters` and `metrics` may say, and what stays
 * secret. */
#include <fcntl.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "config/config.h"
#include "sandbox/layout.h"
#include "tests/unit/policy/named_rows.h"

#define ONE(keys) "exporters: [{" keys "}]"
#define HOOK(url, keys) ONE("type: webhook, url: '" url "'" keys)

/* No message may hold "s3cret". `file` is the text of the file f. */
static const struct row {
    const char *name, *text, *expected, *file;
} rows[] = {
    { "none", "exporters:\nmetrics:\n", .expected = "" },
    { "a webhook", HOOK("HTTPS://u:p@a.example/in?k=1", ", name: siem, format: ocsf"),
      .expected = "[siem https a.example 443 HTTPS://u:p@a.example/in?k=1 ]" },
    { "OTLP's usual path", ONE("type: otlp, url: 'http://[::1]:4318/'"),
      .expected = "[otlp-... http ::1 4318 http://[::1]:4318/v1/logs ]" },
    { "Splunk", ONE("type: splunk, url: 'https://s:8088', token_file: f"),
      "[splunk-... https s 8088 https://s:8088/services/collector/event abc]", " abc\r\n" },
    { "syslog's usual port", ONE("type: syslog, url: 'tls://s'"), .expected = "[... s 6514 ...]" },
    { "no type", ONE("url: 'https://a/s3cret'"),
      .expected = "...:1:13: this entry has no type..." },
    { "a misspelt type", ONE("type: otel"), .expected = "...:1:20: ...otlp..." },
    { "a URL for a type", ONE("type: 'https://u:s3cret@a'"), .expected = "...cannot be..." },
    { "a URL for an entry", "exporters: ['https://a/s3cret']", .expected = "...must be a map..." },
    { "a URL for a key", "https://a/s3cret: 1", .expected = "...:1:1: unknown key..." },
    { "no space", ONE("type: otlp, token:s3cret"), .expected = "...space after the colon..." },
    { "a comma in a bare URL", ONE("type: webhook, url: http://a/x?a=1,s3cret"),
      .expected = "...a URL with a comma needs quotes" },
    { "the configuration as a file", ONE("type: file, path: ./config.yaml"),
      .expected = "...own files..." },
    { "a file in the log", ONE("type: file, path: /made-up/x/..//data/audit/a"),
      .expected = "...own files..." },
    { "the ledger as a file", ONE("type: file, path: /made-up/run/ledger"),
      .expected = "...own files..." },
    { "a file beside the log", ONE("type: file, path: /made-up/data/audit.jsonl"),
      .expected = "[file-..." },
    { "no URL", ONE("type: webhook"), .expected = "...needs 'url'..." },
    { "no token", ONE("type: splunk, url: 'https://s'"), .expected = "...needs 'token_file'..." },
    { "another type's key", HOOK("http://a", ", path: /a"), .expected = "...takes no 'path'..." },
    { "no scheme", HOOK("a/s3cret", ""), .expected = "...:1:34: ...write it as https://HOST/PATH" },
    { "another scheme", HOOK("ftp://a/s3cret", ""), .expected = "...does not fit..." },
    { "a path for syslog", ONE("type: syslog, url: 'tcp://a/b'"), .expected = "...not fit..." },
    { "a slash in a password", HOOK("https://u:s3cret/@a", ""), .expected = "...%2F" },
    { "no host", HOOK("https://:1", ""), .expected = "...needs a host's name..." },
    { "an open bracket", HOOK("https://[::1", ""), .expected = "...IPv6 address..." },
    { "a space", HOOK("https://a/ s3cret", ""), .expected = "...holds a space..." },
    { "a token in place", HOOK("http://a", ", token: s3cret"), .expected = "...'token_file'?" },
    { "a token for a path", HOOK("http://a", ", token_file: s3cret"),
      .expected = "...token_file: cannot find the file..." },
    { "two tokens", HOOK("http://a", ", token_file: f"), "...token alone...", "s3cret\nb" },
    { "an empty token", HOOK("http://a", ", token_file: f"), "...token alone...", "\n" },
    { "a bad header", HOOK("http://a", ", headers_file: f"), "...line 2 ...", "A: b\ns3cret" },
    { "no PEM", HOOK("https://a", ", ca_file: f"), "...must be PEM...", "s3cret" },
    { "an authority without TLS", HOOK("http://a", ", ca_file: f"), "...change it to https",
      "-----BEGIN CERTIFICATE-----" },
    { "a certificate alone", HOOK("https://a", ", cert_file: f"), "...go together...",
      "-----BEGIN CERTIFICATE-----" },
    { "a name that is a path", HOOK("http://a", ", name: ../x"), .expected = "...letters..." },
    { "twins", "exporters: [&a {type: file, path: a}, *a]", .expected = "...a 'name' of its own" },
    { "metrics", "metrics: localhost:9464", .expected = "127.0.0.1:9464" },
    { "metrics on IPv6", "metrics: '[::]:1'", .expected = "[::]:1" },
    { "a port alone", "metrics: 9464", .expected = "...:1:10: ...127.0.0.1:9464..." },
    { "a name for metrics", "metrics: box:9464", .expected = "...takes an address..." },
    { "a map for metrics", "metrics: {port: 1}", .expected = "...takes an address..." },
};

static char directory[] = "/tmp/picket-exporters-test.XXXXXX";

static void put(const char *path, const char *text)
{
    assert_int_equal(file_replace(AT_FDCWD, path, text, strlen(text)), 0);
}

static void check_row(void **state)
{
    const struct row *row = *state;
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct layout layout = { .config_dir = directory,
                                   .data_dir = "/made-up/data",
                                   .run_dir = "/made-up/run" };
    HostConfig *config = NULL;
    Exports *exports = NULL;
    struct error err = { 0 };

    put(CONFIG_FILE_NAME, row->text);
    put("f", row->file ?: "");
    config_load_with_exports(&arena, &layout, &config, &exports, &err);

    const char *text = exports ? exports->metrics : err.text;

    for (size_t i = 0; exports && i < exports->n_exporters; i++) {
        const Exporter *each = exports->exporters[i];

        text = arena_printf(&arena, "%s[%s %s %s %u %s %s]", text, each->name, each->scheme,
                            each->host, each->port, each->url, each->token);
    }
    assert_like(text, row->expected);
    assert_null(strstr(text, "s3cret"));
}

static void check_the_hook_needs_no_secret(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    HostConfig *config = NULL;
    struct error err;

    (void)state;
    put(CONFIG_FILE_NAME, HOOK("https://u:s3cret@a", ", token_file: missing"));
    assert_int_equal(config_load(&arena, directory, &config, &err), 0);
    assert_int_equal(host_config__get_packed_size(config), 0);
}

static int make_directory(void **state)
{
    (void)state;
    return mkdtemp(directory) ? chdir(directory) : -1;
}

static int remove_directory(void **state)
{
    (void)state;
    return unlink(CONFIG_FILE_NAME) || unlink("f") || rmdir(directory);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows) + 1] = { cmocka_unit_test(
        check_the_hook_needs_no_secret) };

    NAME_ROWS(tests + 1, rows, name, check_row);
    return cmocka_run_group_tests(tests, make_directory, remove_directory);
}
