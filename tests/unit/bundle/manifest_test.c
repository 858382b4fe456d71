/* tests/unit/bundle/manifest_test.c: what a manifest may say, and where its policies may lie. */
#include "base/arena.h"
#include "base/error.h"
#include "bundle/manifest.h"
#include "tests/unit/policy/named_rows.h"

#define HEAD "format: 1\nname: n\nversion: 2\n"
#define HOST(file) HEAD "host_policy: " file
#define VERSION(text) "format: 1\nname: n\nhost_policy: []\nversion: " text

static const struct row {
    const char *name, *text, *expected;
    const char *policy; /* d/p.yaml */
} rows[] = {
    { "one policy", HOST("./a.yaml"), .expected = "n 2 host[bundle:n/a.yaml]" },
    { "a staged one", HOST("[a.yaml, d/p.yaml]"),
      "n 2 host[bundle:n/a.yaml] staged[bundle:n/d/p.yaml bundle:n/d/../a.yaml]",
      "{mode: audit, extends: ../a.yaml}" },
    { "containers", HEAD "containers: [{match: {labels: {policy: x}}, policy: a.yaml}]",
      .expected = "n 2 bundle:n/bundle.yaml:4[bundle:n/a.yaml]" },
    { "an alias", HOST("&p a.yaml\ncontainers: {match: {}, policy: *p}"),
      .expected = "n 2 host[bundle:n/a.yaml] ...[bundle:n/a.yaml]" },
    { "a preset", HEAD "containers: [{match: {}, policy: 'preset:container'}]",
      .expected = "n 2 bundle:n/bundle.yaml:4[]" },
    { "no rules on purpose", HOST("[]"), .expected = "n 2" },
    { "no rules by accident", HOST(""), .expected = "bundle.yaml:1:1: ...neither..." },
    { "empty", "", .expected = "...add 'format: 1'" },
    { "no name", "format: 1", .expected = "...add a name..." },
    { "no version", "format: 1\nname: n", .expected = "...add a version..." },
    { "a later format", "novel: 1\nformat: 2", .expected = "bundle.yaml:2:9: ...upgrade Picket" },
    { "a key of config.yaml", HOST("[]\nexporters: []"),
      .expected = "...unknown key 'exporters'..." },
    { "a path for a name", "name: ../n", .expected = "bundle.yaml:1:7: name takes..." },
    { "the highest version", VERSION("999999999999999"), .expected = "n 999999999999999" },
    { "a version too high", VERSION("1000000000000000"), .expected = "...version cannot be..." },
    { "version 0", VERSION("0"), .expected = "...version cannot be..." },
    { "an octal version", VERSION("010"), .expected = "...version cannot be..." },
    { "a dotted version", VERSION("1.2"), .expected = "bundle.yaml:4:10: ...whole number..." },
    { "a missing policy", HOST("b.yaml"), .expected = "...:4:14: the bundle lacks 'b.yaml'..." },
    { "a policy above", HOST("../a.yaml"), .expected = "...:4:14: ...outside the bundle..." },
    { "a policy of the host's", HOST("/etc/hosts"), .expected = "...outside the bundle..." },
    { "extending above", HOST("d/p.yaml"), "bundle:n/d/p.yaml:1:10: ...outside...",
      "extends: ../../bundle:n/a.yaml" },
    { "extending the home", HOST("d/p.yaml"), "...outside...", "extends: ~/a.yaml" },
    { "extending a variable", HOST("d/p.yaml"), "...outside...", "extends: [$WORKSPACE/a.yaml]" },
    { "a cycle", HOST("d/p.yaml"), "...makes a cycle...", "extends: ../d/p.yaml" },
    { "a mistake", HOST("d/p.yaml"), "...:4:14: bundle:n/d/p.yaml:1:1: unknown key...", "exce: 1" },
    { "a policy that loads and does not compile", HEAD "containers: {match: {}, policy: d/p.yaml}",
      "...bundle:n/d/p.yaml:1:...", "filesystem: {blocked: ['/**/*a?????????????????????????b']}" },
    { "a policy in place", HOST("{exec: {}}"), .expected = "...names one file..." },
};

static const char *show(struct arena *arena, const char *before, const char *use,
                        const NamedPolicy *policy)
{
    const char *names = "";

    for (size_t i = 0; i < policy->n_sources; i++)
        names = arena_printf(arena, "%s%s%s", names, i ? " " : "", policy->sources[i]->name);
    return arena_printf(arena, "%s %s[%s]", before, use, names);
}

static const char *read_all(struct shelf *shelf, struct error *err)
{
    struct manifest manifest;

    if (manifest_read_head(shelf, &manifest, err) < 0 ||
        manifest_read_policies(shelf, &manifest, err) < 0)
        return err->text;

    const HostConfig *config = manifest.config;
    const char *text =
        arena_printf(shelf->arena, "%s %ju", manifest.name, (uintmax_t)manifest.version);

    for (size_t i = 0; i < config->n_host_policies; i++)
        text = show(shelf->arena, text, config->host_policies[i]->is_staged ? "staged" : "host",
                    config->host_policies[i]);
    for (size_t i = 0; i < config->n_containers; i++)
        text =
            show(shelf->arena, text, config->containers[i]->origin, config->containers[i]->policy);
    return text;
}

static void put(struct shelf *shelf, const char *name, const char *text)
{
    struct error err;

    assert_int_equal(shelf_add(shelf, (struct shelf_file){ name, text, strlen(text) }, &err), 0);
}

static void check_row(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct row *row = *state;
    struct shelf shelf = { .arena = &arena };
    struct error err;

    put(&shelf, MANIFEST_FILE, row->text);
    put(&shelf, "a.yaml", "name: a");
    put(&shelf, "d/p.yaml", row->policy ?: "");
    assert_like(read_all(&shelf, &err), row->expected);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows)];

    NAME_ROWS(tests, rows, name, check_row);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
