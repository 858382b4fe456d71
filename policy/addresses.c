/* policy/addresses.c: the rules for addresses and ports. */
#include <errno.h>

#include "base/error.h"
#include "policy/draft.h"
#include "policy/net_key.h"

static int add_entries(struct draft *draft, enum rule_kind kind, const struct policy_nets *entries,
                       const char *key, struct error *err)
{
    for (const struct policy_net *entry = entries->items; entry < entries->items + entries->count;
         entry++) {
        if (entry->kind == POLICY_NET_NAME || entry->kind == POLICY_NET_UNIX) {
            error_describe(err, ENOTSUP,
                           "%s: this version has no rules for names or Unix sockets; give an "
                           "address, such as 192.0.2.7:443",
                           entry->written);
            return policy_origin_blame(&entry->origin, err);
        }

        const uint32_t label = draft_label(draft, &entry->origin, key, entry->written);
        const struct policy_words patterns = net_key_patterns(draft->arena, entry);

        for (size_t i = 0; i < patterns.count; i++)
            draft_add_rule(draft, kind, patterns.items[i], label);
    }
    return 0;
}

int addresses_add(struct draft *draft, struct error *err)
{
    const struct policy *policy = draft->policy;

    if (add_entries(draft, RULE_NET_ALLOW, &policy->net_allow, "network.allow", err) < 0 ||
        add_entries(draft, RULE_NET_DENY, &policy->net_deny, "network.deny", err) < 0)
        return error_result(err);
    return add_entries(draft, RULE_NET_ALLOW, &policy->net_listen, "network.listen", err);
}
