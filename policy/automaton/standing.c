/* policy/automaton/standing.c: fold matching rules into a layer's standing, and judge by it. */
#include "policy/automaton/standing.h"

#include <string.h>

#define NET_KINDS (NFA_KIND_BIT(RULE_NET_ALLOW) | NFA_KIND_BIT(RULE_NET_DENY))

enum { RULES_WORDS = sizeof(struct standing_rules) / sizeof(uint32_t) };

static void decide_access(struct standing_rules *rules, const struct rule *rule)
{
    if (rule->kind == RULE_NO_WRITE) {
        if (rules->is_writable)
            rules->writer = rule->label;
    } else {
        rules->reader = rules->writer = rule->kind == RULE_NO_ACCESS ? 0 : rule->label;
    }
    rules->is_writable = rule->kind == RULE_READ_WRITE;
}

/* NULL for a kind that is not simply remembered. */
static uint32_t *label_for(struct standing_rules *rules, enum rule_kind kind)
{
    uint32_t *const labels[] = {
        [RULE_LOCKED] = &rules->locked,
        [RULE_EXEC_ALLOW] = &rules->exec_allow,
        [RULE_EXEC_DENY] = &rules->exec_deny,
        [RULE_LIBRARY] = &rules->library,
        [RULE_SYSTEM_LIBRARY] = &rules->system_library,
        [RULE_LOADER] = &rules->loader,
        [RULE_NAME_DENY] = &rules->name_deny,
        [RULE_NO_SYMLINK] = &rules->no_symlink,
        [RULE_NET_ALLOW] = &rules->net_allow,
        [RULE_NET_DENY] = &rules->net_deny,
    };

    return labels[kind];
}

bool standing_foresee_block(struct standing *standing)
{
    const struct standing_rules before = standing->rules;

    standing->rules =
        (struct standing_rules){ .net_allow = before.net_allow, .net_deny = before.net_deny };
    return memcmp(&before, &standing->rules, sizeof(before)) != 0;
}

/* Forgets what can no longer show in a verdict, and returns the kinds that cannot. */
static uint32_t simplify(struct standing *standing)
{
    struct standing_rules *rules = &standing->rules;
    uint32_t spent = 0;

    if (rules->net_deny)
        rules->net_allow = 0;
    if (standing->blocking.label) {
        standing_foresee_block(standing);
        return ~(NET_KINDS | (standing->blocking.mark_count ? NFA_KIND_BIT(RULE_EXCEPT) : 0));
    }
    if (rules->locked) {
        rules->writer = rules->is_writable = 0;
        spent |= NFA_KIND_BIT(RULE_LOCKED) | NFA_KIND_BIT(RULE_NO_WRITE);
    }
    if (rules->exec_deny) {
        rules->loader = rules->system_library = 0;
        spent |= NFA_KIND_BIT(RULE_EXEC_DENY);
    }
    if (rules->exec_deny || rules->loader)
        spent |= NFA_KIND_BIT(RULE_LOADER);
    if (rules->exec_deny || rules->system_library)
        spent |= NFA_KIND_BIT(RULE_SYSTEM_LIBRARY);
    return spent;
}

/* The matches come by kind and then label, so the first one wins a tie for access, and NO_ACCESS
 * forgets nothing that matched beside it. */
uint32_t standing_fold(struct standing *standing, const struct subset_end *end)
{
    for (size_t i = 0; i < end->match_count; i++) {
        const struct rule *rule = end->matches[i].rule;
        uint32_t *label = label_for(&standing->rules, rule->kind);

        if (i == 0 && rule->kind <= RULE_NO_ACCESS)
            decide_access(&standing->rules, rule);
        if (rule->kind == RULE_NO_ACCESS)
            standing->rules.exec_allow = standing->rules.library = 0;
        if (label && !*label)
            *label = rule->label;
    }
    blocking_fold(&standing->blocking, end, false);
    return simplify(standing);
}

bool standing_lapses(const struct standing *standing)
{
    return standing->blocking.mark_count > 0;
}

bool standing_descend(struct standing *standing)
{
    const bool had_any = standing->rules.name_deny || standing->rules.no_symlink;

    standing->rules.name_deny = standing->rules.no_symlink = 0;
    return had_any;
}

static void decide(struct table_verdict *verdict, enum table_right right, uint32_t refuser,
                   uint32_t granter)
{
    verdict->rule[right] = refuser ?: granter;
    if (!refuser && granter)
        verdict->rights |= TABLE_BIT(right);
}

struct table_verdict standing_verdict(const struct standing *standing, bool exec_listed,
                                      uint32_t guard)
{
    const struct standing_rules *rules = &standing->rules;
    const uint32_t blocked = blocking_label(&standing->blocking);
    const uint32_t reader = rules->reader ?: rules->exec_allow ?: rules->library;
    const uint32_t writer = rules->is_writable ? rules->writer : 0;
    const uint32_t no_write = blocked ?: rules->locked ?: (writer ? 0 : rules->writer);
    const uint32_t no_code = blocked ?: rules->exec_deny ?: rules->name_deny;
    const uint32_t unlisted = exec_listed ? 0 : reader;
    const uint32_t mapper = rules->exec_allow ?: rules->library ?: rules->system_library ?: unlisted;
    struct table_verdict verdict = { 0 };

    decide(&verdict, TABLE_READ, blocked, reader);
    decide(&verdict, TABLE_WRITE, no_write, writer);
    decide(&verdict, TABLE_EXEC, no_code ?: rules->loader, rules->exec_allow ?: unlisted);
    decide(&verdict, TABLE_MAP, no_code, reader ? mapper : 0);
    decide(&verdict, TABLE_SYMLINK, no_write ?: (writer ? guard ?: rules->no_symlink : 0), writer);
    decide(&verdict, TABLE_NET, rules->net_deny, rules->net_allow);
    return verdict;
}

size_t standing_save(const struct standing *standing, uint32_t *words)
{
    memcpy(words, &standing->rules, sizeof(standing->rules));
    return RULES_WORDS + blocking_save(&standing->blocking, words + RULES_WORDS);
}

size_t standing_load(struct standing *standing, const uint32_t *words)
{
    memcpy(&standing->rules, words, sizeof(standing->rules));
    return RULES_WORDS + blocking_load(&standing->blocking, words + RULES_WORDS);
}
