/* policy/load/keys_audit.c: the audit section of a policy file. */
#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/load/keys.h"
#include "policy/load/load.h"
#include "policy/load/net_host.h"
#include "policy/load/path_entry.h"
#include "policy/load/spelling.h"
#include "policy/origin.h"

/* In the order of their bits in enum policy_audit_kind. */
static const char *const kinds[] = { "exec", "net", "write", "read", "dns" };

static int read_kind(const struct schema_field *entry, struct error *err)
{
    size_t index = 0;

    if (schema_choose(entry, &(struct policy_words){ (const char **)kinds, COUNT_OF(kinds) },
                      &index, err) < 0)
        return error_result(err);
    load_of(entry)->policy.audit_allowed |= 1U << index;
    return 0;
}

static int read_allowed(const struct schema_field *field, struct error *err)
{
    struct load *load = load_of(field);

    if (field->value->kind == DOCUMENT_NULL)
        return origin_fail(
            &field->value->origin, err,
            "audit.allowed has no value; write 'allowed: []' to record only denials, "
            "or remove the key to record [exec, net, dns, write]");
    if (!MOVE(load->has_audit_allowed, true))
        load->policy.audit_allowed = 0;
    return schema_each(field, read_kind, err);
}

/* Events give a host as DNS spells it. The entry as written stays, since it may name a file. */
static void add_ascii_twin(const struct schema_field *entry, struct policy_paths *list)
{
    const char *text = entry->value->text, *port = strchrnul(text, ':');
    const char *host = arena_strndup(entry->arena, text, (size_t)(port - text));
    struct error no_host;

    if (text_is_ascii(host) || strchr(text, '/') ||
        net_host_to_ascii(entry->arena, host, &host, &no_host) < 0)
        return;
    text = arena_printf(entry->arena, "%s%s", host, port);
    ARENA_APPEND(entry->arena, list->items, list->count,
                 (struct policy_path){ text, text, true, .origin = entry->value->origin });
}

static int add_entry(const struct schema_field *entry, bool may_be_name, struct error *err)
{
    struct policy_paths *list = load_list(entry);
    const char *text = entry->value->text;
    /* A host, an address or a program's name need not make a path. */
    struct policy_path path = { .written = text, .pattern = text, .is_bare = true };

    if (schema_expect_entry(entry, err) < 0 || load_count_rule(entry, err) < 0)
        return error_result(err);
    if (spelling_check(text, err) < 0)
        return origin_blame(&entry->value->origin, err);
    if (!(may_be_name && strchr(text, ':') && !strchr(text, '$') && text[0] != '/') &&
        path_entry_parse(&load_of(entry)->expander, text, PATH_ENTRY_GLOB, &path, err) < 0)
        return origin_blame(&entry->value->origin, err);
    path.origin = entry->value->origin;
    ARENA_APPEND(entry->arena, list->items, list->count, path);
    if (may_be_name)
        add_ascii_twin(entry, list);
    return 0;
}

static int read_path(const struct schema_field *entry, struct error *err)
{
    return add_entry(entry, false, err);
}

static int read_expected(const struct schema_field *entry, struct error *err)
{
    return add_entry(entry, true, err);
}

static int read_paths(const struct schema_field *field, struct error *err)
{
    return schema_each(field, read_path, err);
}

static int read_quiet(const struct schema_field *field, struct error *err)
{
    const struct document_node *value = field->value;

    if (value->is_plain &&
        (strcasecmp(value->text, "true") == 0 || strcasecmp(value->text, "false") == 0))
        return origin_fail(
            &value->origin, err,
            "audit.quiet lists the denials to expect, such as [\"**/.env\"]; to show "
            "none, pass --quiet");
    return schema_each(field, read_expected, err);
}

const struct schema_key keys_of_audit[] = {
    { "allowed", read_allowed, .mistaken = "allow record log" },
    { "paths", read_paths, offsetof(struct policy, audit_paths), .mistaken = "path files" },
    { "quiet", read_quiet, offsetof(struct policy, audit_quiet),
      .mistaken = "ignore silent expected" },
    { 0 },
};
