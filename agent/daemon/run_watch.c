/* agent/daemon/run_watch.c: what a policy's `audit` section and its secrets make of an event. */
#include <fnmatch.h>
#include <string.h>

#include "agent/daemon/run.h"
#include "audit/mask.h"
#include "policy/policy.h"

enum { MAX_SECRETS = 4096, MAX_QUIET = 10000 };

int run_check_watch(const Watch *watch, struct error *err)
{
    if (!watch || watch->key.len != MASK_KEY_BYTES || watch->n_quiet > MAX_QUIET)
        return error_set(err, EPROTO, "the policy compiler gave an incomplete answer");
    return watch->n_secrets > MAX_SECRETS
               ? error_set(err, E2BIG, "more than %d variables are passed; pass fewer", MAX_SECRETS)
               : 0;
}

/* A sandbox of a release that had no `audit` has none. */
static const Watch *watch_of(const struct run *run)
{
    static const Watch none = WATCH__INIT;

    return run->state->watch ?: &none;
}

bool run_records(const struct run *run, uint32_t kinds)
{
    return ((watch_of(run)->allowed | watch_of(run)->host_allowed) & kinds) != 0;
}

uint32_t run_audit_flags(const struct run *run)
{
    return (run_records(run, POLICY_AUDIT_EXEC) ? SANDBOX_AUDIT_EXEC : 0) |
           (run_records(run, POLICY_AUDIT_NET) ? SANDBOX_AUDIT_NET : 0) |
           (run_records(run, POLICY_AUDIT_WRITE) ? SANDBOX_AUDIT_WRITE : 0) |
           (run_records(run, POLICY_AUDIT_READ) ? SANDBOX_AUDIT_READ : 0);
}

static bool table_has(const Watch *watch, const char *path, enum table_right right)
{
    const struct table table = { (const uint32_t *)watch->table.data,
                                 watch->table.len / sizeof(uint32_t) };
    const struct table_verdict verdict = table_judge(&table, path && path[0] == '/' ? path : "");

    return table_allows(&verdict, right);
}

bool run_records_path(const struct run *run, const struct audit_event *event)
{
    const Watch *watch = watch_of(run);
    const uint32_t kind = strcmp(event->op, "read") == 0 ? POLICY_AUDIT_READ : POLICY_AUDIT_WRITE;

    return !watch->has_paths || (watch->host_allowed & kind) ||
           table_has(watch, event->target, TABLE_READ) || table_has(watch, event->to, TABLE_READ);
}

static bool is_named(const Watch *watch, const char *text)
{
    for (size_t i = 0; text && i < watch->n_quiet; i++)
        if (strcmp(watch->quiet[i], text) == 0 || fnmatch(watch->quiet[i], text, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* The whole of "address:port", or the address alone; and the same by the name that it had. */
static bool is_named_endpoint(struct arena *arena, const Watch *watch,
                              const struct audit_event *event)
{
    const char *port = strrchr(event->target, ':') ?: strchr(event->target, '\0');

    return is_named(watch, event->target) ||
           is_named(watch, arena_strndup(arena, event->target, (size_t)(port - event->target))) ||
           is_named(watch, event->name) ||
           (event->name && is_named(watch, arena_printf(arena, "%s%s", event->name, port)));
}

bool run_expects(struct arena *arena, const struct run *run, const struct audit_event *event)
{
    const Watch *watch = watch_of(run);

    if (watch->n_quiet == 0 || !event_is_denial(event) || !event->target)
        return false;
    if (event->kind != EVENT_FILE && event->kind != EVENT_EXEC)
        return is_named_endpoint(arena, watch, event);
    return table_has(watch, event->target, TABLE_NET) ||
           (event->kind == EVENT_EXEC && is_named(watch, basename(event->target)));
}

struct event_words run_mask(struct arena *arena, const struct run *run, struct event_words words,
                            bool is_cut)
{
    const Watch *watch = watch_of(run);
    struct mask_secret *secrets = arena_alloc(arena, watch->n_secrets * sizeof(*secrets));

    /* Its secrets are not known, so nothing can be shown. */
    if (!run->state->watch)
        return (struct event_words){ 0 };
    for (size_t i = 0; i < watch->n_secrets; i++)
        secrets[i] = (struct mask_secret){ watch->secrets[i]->hash, watch->secrets[i]->length,
                                           watch->secrets[i]->head };
    return mask_words(arena, &(struct mask){ watch->key.data, secrets, watch->n_secrets }, words,
                      is_cut);
}
