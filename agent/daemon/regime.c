/* agent/daemon/regime.c: a policy's name rules, into a Regime and out again. */
#include "agent/daemon/regime.h"

#include "base/arena.h"
#include "sandbox/record.h"

void regime_put_names(struct arena *arena, Regime *regime, const struct name_rules *rules)
{
    for (const struct name_rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        NameRule *record = RECORD_NEW(arena, NameRule, name_rule);

        record->name = (char *)rule->name;
        record->is_wildcard = rule->is_wildcard;
        record->denies = rule->denies;
        record->port_low = rule->ports.low;
        record->port_high = rule->ports.high;
        record->label = rule->label;
        record->layer = rule->layer;
        ARENA_APPEND(arena, regime->names, regime->n_names, record);
    }
    regime->audited_layers = rules->audited_layers;
}

struct name_rules regime_names(struct arena *arena, const Regime *regime)
{
    const struct name_rules rules = { arena_alloc(arena, regime->n_names * sizeof(*rules.items)),
                                      regime->n_names, regime->audited_layers };

    for (size_t i = 0; i < rules.count; i++) {
        const NameRule *record = regime->names[i];

        rules.items[i] = (struct name_rule){
            record->name,   record->is_wildcard,
            record->denies, { (uint16_t)record->port_low, (uint16_t)record->port_high },
            record->label,  record->layer
        };
    }
    return rules;
}
