/* agent/daemon/compiler/layer.c: a compiled policy into a Regime, and its own layer out again. */
#include "agent/daemon/compiler/layer.h"

#include <errno.h>

#include "agent/daemon/regime.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "sandbox/record.h"

static ProtobufCBinaryData pack(struct arena *arena, const struct compiled_policy *compiled)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const struct rule_layer *layer = &compiled->layer;
    OwnLayer own = OWN_LAYER__INIT;

    own.exec_listed = layer->exec_listed;
    own.label_count = (uint32_t)compiled->own_label_count;
    for (const struct rule *rule = layer->rules; rule < layer->rules + layer->count; rule++) {
        OwnLayer__Rule *record = RECORD_NEW(&scratch, OwnLayer__Rule, own_layer__rule);

        record->kind = rule->kind;
        record->pattern = (char *)rule->pattern;
        record->label = rule->label;
        record->entry = rule->entry;
        record->from_base = rule->from_base;
        ARENA_APPEND(&scratch, own.rules, own.n_rules, record);
    }
    return record_pack(arena, &own.base);
}

void layer_save(struct arena *arena, const struct compiled_policy *compiled, Regime *regime)
{
    for (const struct compile_label *from = compiled->labels;
         from < compiled->labels + compiled->label_count; from++) {
        RuleLabel *label = RECORD_NEW(arena, RuleLabel, rule_label);

        label->rule = (char *)from->rule;
        label->reason = (char *)from->reason;
        label->layer = from->layer;
        label->host = (char *)from->host;
        ARENA_APPEND(arena, regime->labels, regime->n_labels, label);
    }
    regime_put_names(arena, regime, &compiled->names);
    regime->memfd_label = compiled->memfd_label;
    regime->abstract_label = compiled->abstract_label;
    regime->own_layer = pack(arena, compiled);
}

int layer_restore(struct arena *arena, const Regime *regime, struct compiled_policy *out,
                  struct error *err)
{
    const OwnLayer *own = (OwnLayer *)record_unpack(arena, &own_layer__descriptor,
                                                    regime->own_layer.data, regime->own_layer.len);
    const struct name_rules names = regime_names(arena, regime);

    if (!own || own->label_count == 0 || own->label_count > regime->n_labels)
        return error_set(err, ENOTSUP, "an earlier version of Picket started it");
    *out = (struct compiled_policy){ .layer = { .exec_listed = own->exec_listed,
                                                .is_audited = regime->is_auditing } };
    for (RuleLabel *const *label = regime->labels; label < regime->labels + own->label_count;
         label++)
        ARENA_APPEND(
            arena, out->labels, out->label_count,
            (struct compile_label){ .rule = (*label)->rule,
                                    .reason = (*label)->reason[0] ? (*label)->reason : NULL,
                                    .origin = { .file = (*label)->rule } });
    for (OwnLayer__Rule *const *rule = own->rules; rule < own->rules + own->n_rules; rule++) {
        if ((*rule)->label >= own->label_count)
            return error_set(err, EBADMSG, "its saved rules are damaged");
        ARENA_APPEND(arena, out->layer.rules, out->layer.count,
                     (struct rule){ (*rule)->kind, (*rule)->pattern, (*rule)->label, (*rule)->entry,
                                    (*rule)->from_base });
    }
    for (size_t i = 0; i < names.count; i++)
        if (names.items[i].layer == 0)
            ARENA_APPEND(arena, out->names.items, out->names.count, names.items[i]);
    return 0;
}
