/* tests/unit/config/bundle_key_test.c: what `bundle` may say, and that no message has a secret. */
#include <fcntl.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "config/config.h"
#include "sandbox/layout.h"
#include "tests/unit/policy/named_rows.h"

#define KEY "RWQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
#define AT(url, more) "bundle: {url: '" url "', public_key: " KEY more "}"
#define WITH(more) AT("https://a/p.tar?s3cret", ", " more)
#define KEYS(text) "bundle: {url: 'https://a/p.tar', public_key: " text "}"

static const struct row {
    const char *name, *text, *expected;
    const char *file; /* f */
} rows[] = {
    { "the defaults", AT("https://u:p@a/d/prod.tar?x=1", ""),
      .expected = "https://a:443 https://u:p@a/d/prod.tar.minisig?x=1 prod keys=1 60000 refuse" },
    { "every choice",
      "bundle: {name: n, signature_url: 'https://b/s', url: 'http://[::1]:8/p', every: 5m, "
      "until_first: start, public_key: [f, " KEY "]}",
      "http://[::1]:8 https://b/s n keys=2 300000 start", KEY },
    { "an empty section", "bundle:", .expected = "none" },
    { "a key from Windows", KEYS("f"), "...keys=1...",
      "\xef\xbb\xbfuntrusted comment: x\r\n" KEY " \r\n\r\n" },
    { "two keys in a file", KEYS("f"), "...a file of its own", KEY "\n" KEY },
    { "a secret key", KEYS("f"), "...:1:46: bundle.public_key: this is a secret key...",
      "untrusted comment: minisign encrypted secret key\ns3cret" },
    { "a key of another kind", KEYS("f"), "...no public key...", "ssh-ed25519 AAAA" },
    { "a missing key file", KEYS("g"), .expected = "...cannot find the file..." },
    { "no key", KEYS("[]"), .expected = "...needs url and public_key..." },
    { "too many keys", KEYS("[f, f, f, f, f, f, f, f, f]"), "...limit of 8 keys...", KEY },
    { "no URL", "bundle: {public_key: " KEY "}", .expected = "...needs url and public_key..." },
    { "only a URL", "bundle: https://a/s3cret", .expected = "...must be one map..." },
    { "plain HTTP", AT("http://a/s3cret.tar", ""), .expected = "...:1:15: ...start with https..." },
    { "nearly loopback", AT("http://127.0.0.1.example/p.tar", ""), .expected = "...with https..." },
    { "a bucket", AT("s3://a/s3cret.tar", ""), .expected = "...its HTTPS address" },
    { "a directory", AT("https://a/s3cret/", ""), .expected = "...must name a file..." },
    { "no name to be had", AT("https://a/%2Fs3cret", ""), .expected = "...add 'name:'..." },
    { "a comma in a bare URL", "bundle: {url: https://a/p?a,s3cret}", .expected = "...quotes" },
    { "a token in place", WITH("token: s3cret"), .expected = "...'token_file'?" },
    { "too often", WITH("every: 10ms"), .expected = "...from 100ms to 24h..." },
    { "a proxy with no scheme", WITH("proxy: 'u:s3cret@p:1'"), .expected = "...takes a scheme..." },
    { "half a client", WITH("cert_file: f"), "...give both", "-----BEGIN CERTIFICATE-----" },
};

static char directory[] = "/tmp/picket-bundle-key-test.XXXXXX";

static int enter(void **state)
{
    (void)state;
    return !mkdtemp(directory) || chdir(directory) < 0;
}

static int leave(void **state)
{
    (void)state;
    return unlink("f") || unlink(CONFIG_FILE_NAME) || rmdir(directory);
}

static void check_row(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct row *row = *state;
    const struct layout layout = { .config_dir = directory };
    const char *file = row->file ?: "";
    HostConfig *config = NULL;
    Exports *exports = NULL;
    struct error err;

    assert_int_equal(file_replace(AT_FDCWD, "f", file, strlen(file)), 0);
    assert_int_equal(file_replace(AT_FDCWD, CONFIG_FILE_NAME, row->text, strlen(row->text)), 0);
    if (config_load_with_exports(&arena, &layout, &config, &exports, &err) < 0) {
        assert_like(err.text, row->expected);
        assert_null(strstr(err.text, "s3cret"));
        return;
    }

    const BundleSource *source = config->bundle;

    assert_like(source ? arena_printf(&arena, "%s %s %s keys=%zu %ju %s", source->server,
                                      source->route->signature_url, source->route->name,
                                      source->n_keys, (uintmax_t)source->every_ms,
                                      source->starts_without ? "start" : "refuse")
                       : "none",
                row->expected);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows)];

    NAME_ROWS(tests, rows, name, check_row);
    return cmocka_run_group_tests(tests, enter, leave);
}
