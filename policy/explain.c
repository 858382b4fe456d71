/* policy/explain.c: answer "is this allowed?" from the table that the kernel gets. */
#include "policy/explain.h"

#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/path.h"
#include "policy/hosts.h"
#include "policy/net_entry.h"
#include "policy/net_key.h"
#include "policy/resolve.h"

enum { ADDRESS_BITS = 128 };

static const struct compile_label not_listed = { .rule = "default", .reason = "exec.allow" };
static const struct compile_label resolver = {
    .rule = "default",
    .reason = "resolver",
    .written = "it goes to Picket's, which answers only for allowed names"
};
static const struct compile_label too_long = { .rule = "default", .reason = "path-too-long" };

const char *const explain_op_names[EXPLAIN_OPS] = {
    [EXPLAIN_READ] = "read",       [EXPLAIN_WRITE] = "write",   [EXPLAIN_EXEC] = "exec",
    [EXPLAIN_CONNECT] = "connect", [EXPLAIN_LISTEN] = "listen", [EXPLAIN_MAP] = "map",
    [EXPLAIN_SYMLINK] = "symlink",
};

enum table_right explain_right(enum explain_op op)
{
    static const enum table_right rights[EXPLAIN_OPS] = {
        [EXPLAIN_READ] = TABLE_READ,       [EXPLAIN_WRITE] = TABLE_WRITE,
        [EXPLAIN_EXEC] = TABLE_EXEC,       [EXPLAIN_CONNECT] = TABLE_NET,
        [EXPLAIN_LISTEN] = TABLE_NET,      [EXPLAIN_MAP] = TABLE_MAP,
        [EXPLAIN_SYMLINK] = TABLE_SYMLINK,
    };

    return rights[op];
}

const struct compile_label *explain_label(const struct compiled_policy *compiled,
                                          const struct table_verdict *verdict,
                                          enum table_right right)
{
    return table_is_unlisted(verdict, right) ? &not_listed
                                             : &compiled->labels[verdict->rule[right]];
}

const char *explain_describe(struct arena *arena, const struct compile_label *label)
{
    if (!label->reason)
        return label->rule;
    return arena_printf(arena, "%s (%s%s%s)", label->rule, label->reason,
                        label->written ? ": " : "", label->written ?: "");
}

static struct explanation judge(const struct compiled_policy *compiled, const char *key,
                                enum table_right right, const char *shown)
{
    const struct table_verdict verdict = table_judge(&compiled->table, key);

    return (struct explanation){ table_allows(&verdict, right), shown,
                                 explain_label(compiled, &verdict, right) };
}

static struct explanation judge_address(struct arena *arena, const struct compiled_policy *compiled,
                                        const uint8_t *address, uint16_t port, const char *shown)
{
    static const uint8_t any_ipv4[16] = { [10] = 0xff, [11] = 0xff };
    static const uint8_t loopback_ipv4[16] = { [10] = 0xff, [11] = 0xff, [12] = 127, [15] = 1 };

    if (memcmp(address, any_ipv4, sizeof(any_ipv4)) == 0)
        address = loopback_ipv4;
    else if (memcmp(address, &in6addr_any, sizeof(in6addr_any)) == 0)
        address = in6addr_loopback.s6_addr;
    return judge(compiled, net_key_of(arena, address, port), TABLE_NET, shown);
}

/* A name in /etc/hosts is never looked up, so it is its addresses that count. */
static struct explanation judge_name(struct arena *arena, const struct compiled_policy *compiled,
                                     int root_fd, const struct policy_net *entry)
{
    const bool has_port = entry->port_low == entry->port_high;
    const struct hosts hosts = has_port ? hosts_read(arena, root_fd) : (struct hosts){ 0 };
    struct explanation answer = { .judged = entry->written };

    for (size_t i = 0; i < hosts.count && !answer.allowed; i++)
        if (strcmp(hosts.items[i].name, entry->name) == 0)
            answer = judge_address(arena, compiled, hosts.items[i].address, entry->port_low,
                                   entry->written);
    if (answer.label)
        return answer;

    const struct name_verdict verdict =
        has_port ? names_judge_port(arena, &compiled->names, entry->name, entry->port_low)
                 : names_judge(arena, &compiled->names, entry->name);

    return (struct explanation){ verdict.is_allowed, entry->written,
                                 &compiled->labels[verdict.label] };
}

static int explain_connect(struct arena *arena, const struct compiled_policy *compiled,
                           const struct compile_site *site, const char *target,
                           struct explanation *out, struct error *err)
{
    struct policy_net entry;

    if (net_entry_parse(arena, target, &entry, err) < 0)
        return error_result(err);

    const bool has_port = entry.port_low == entry.port_high;

    if (entry.kind == POLICY_NET_UNIX) {
        const char *path =
            resolve_path(arena, site->root_fd, path_join(arena, site->directory, entry.name), true)
                .path;

        *out = judge(compiled, path, TABLE_NET, arena_printf(arena, "unix:%s", path));
    } else if (has_port && entry.port_low == DNS_PORT) {
        *out = (struct explanation){ true, target, &resolver };
    } else if (entry.kind == POLICY_NET_NAME && !entry.is_wildcard &&
               (has_port || (entry.port_low == 1 && entry.port_high == UINT16_MAX))) {
        *out = judge_name(arena, compiled, site->root_fd, &entry);
    } else if (entry.kind == POLICY_NET_ADDRESS && entry.prefix_bits == ADDRESS_BITS && has_port) {
        *out = judge_address(arena, compiled, entry.address, entry.port_low, target);
    } else {
        return error_set(err, EINVAL,
                         "'%s' is not one destination; write it like example.com:443, "
                         "192.0.2.7:443, [2001:db8::7]:443 or unix:/run/app.sock",
                         target);
    }
    return 0;
}

static int explain_listen(struct arena *arena, const struct compiled_policy *compiled,
                          const char *target, struct explanation *out, struct error *err)
{
    struct policy_net entry;

    if (net_entry_parse_listen(arena, target, &entry, err) < 0 || entry.port_low != entry.port_high)
        return error_set(err, EINVAL, "'%s' is not one port; write it like 3000", target);
    *out = judge(compiled, net_key_of_listener(arena, entry.port_low), TABLE_NET, target);
    return 0;
}

int policy_explain(struct arena *arena, const struct compiled_policy *compiled,
                   const struct compile_site *site, enum explain_op op, const char *target,
                   struct explanation *out, struct error *err)
{
    if (op == EXPLAIN_LISTEN)
        return explain_listen(arena, compiled, target, out, err);
    if (op == EXPLAIN_CONNECT)
        return explain_connect(arena, compiled, site, target, out, err);
    if (target[0] == '\0')
        return error_set(err, EINVAL, "the path is empty");

    const char *path =
        op == EXPLAIN_EXEC
            ? resolve_command(arena, site->root_fd, &compiled->environment, site->directory, target)
            : path_join(arena, site->directory, target);

    if (!path)
        return error_set(err, ENOENT, "%s is not on the sandbox's PATH; give its path instead",
                         target);

    const char *real = resolve_path(arena, site->root_fd, path, op != EXPLAIN_SYMLINK).path;
    const char *key = resolve_key(arena, real);

    *out = strlen(key) < PATH_MAX ? judge(compiled, key, explain_right(op), real)
                                  : (struct explanation){ false, real, &too_long };
    return 0;
}
