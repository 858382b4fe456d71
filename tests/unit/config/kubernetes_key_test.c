/* tests/unit/config/kubernetes_key_test.c: what the `kubernetes` key may say. */
#include <stdbool.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "config/draft.h"
#include "config/kubernetes_key.h"
#include "tests/unit/cli/rows.h"

#define REST "token_file: t, ca_file: /c, node: n.1"
#define WHOLE "server: 'https://h', " REST

static struct row {
    const char *name, *text, *expected;
} rows[] = {
    { "the least", "{" WHOLE "}", "https://h /etc/picket/t /c n.1 [ kube-system]" },
    { "a path", "{server: 'https://[::1]:6443/k8s/', " REST "}", "https://[::1]:6443/k8s /etc" },
    { "other exemptions", "{" WHOLE ", exempt_namespaces: [a, b-2]}", "[ a b-2]" },
    { "no exemptions", "{" WHOLE ", exempt_namespaces: []}", "[]" },
    { "a glob", "{" WHOLE ", exempt_namespaces: ['kube-*']}", "with no glob" },
    { "a slow report", "{" WHOLE ", report_within: 6m}", "at most 5m" },
    { "name servers", "{" WHOLE ", name_servers: [10.96.0.10, 'fd00::a']}", "https://h" },
    { "a named name server", "{" WHOLE ", name_servers: [kube-dns]}", "cannot be a name server" },
    { "no TLS", "{server: 'http://h', " REST "}", "must be https://" },
    { "a password", "{server: 'https://u:p@h', " REST "}", "with no user" },
    { "a path for a node", "{node: a/b}", "no node's name" },
    { "a missing key", "{" REST "}", "must be a map with server" },
    { "no map", "true", "must be a map with server" },
    { "a kubeconfig", "{kubeconfig: k}", "token_file" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SCOPED(arena_release) struct arena arena = { 0 };
    HostConfig config = HOST_CONFIG__INIT;
    struct config_draft draft = { .directory = "/etc/picket", .config = &config };
    struct schema_field field = { &arena, &draft, .name = "kubernetes" };
    struct error err;
    const char *found = err.text;

    assert_int_equal(document_parse(&arena, &(struct policy_origin){ .file = "config.yaml" },
                                    row->text, strlen(row->text), &field.value, &err),
                     0);
    if (kubernetes_key_read(&field, &err) == 0) {
        const ClusterSource *source = config.cluster;

        found = arena_printf(&arena, "%s %s %s %s [", source->server, source->token_file,
                             source->ca_file, source->node);
        for (size_t i = 0; i < source->n_exempt_namespaces; i++)
            found = arena_printf(&arena, "%s %s", found, source->exempt_namespaces[i]);
        found = arena_printf(&arena, "%s]", found);
    }
    if (!strstr(found, row->expected))
        fail_msg("%s", found);
}

int main(void)
{
    return ROWS_RUN(rows, check_row);
}
