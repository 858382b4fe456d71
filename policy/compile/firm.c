/* policy/compile/firm.c: the rules that hold even in audit mode. */
#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "policy/compile/draft.h"

static const char *const firm_reasons[] = { "picket-state", "policy-file", "events-file" };

static const struct rule everything[] = {
    { .kind = RULE_READ_WRITE, .pattern = "/" },
    { .kind = RULE_NET_ALLOW, .pattern = "/" },
    { .kind = RULE_NET_ALLOW, .pattern = "?*" },
};

static bool is_firm(const struct compile_label *label)
{
    for (size_t i = 0; label->reason && i < COUNT_OF(firm_reasons); i++)
        if (strcmp(label->reason, firm_reasons[i]) == 0)
            return true;
    return false;
}

struct rule_layer firm_layer(struct draft *draft)
{
    const uint32_t label = draft_builtin_label(draft, NULL);
    const struct rule_layer *own = &draft->out->layer;
    struct rule_layer firm = { 0 };

    for (size_t i = 0; i < COUNT_OF(everything); i++) {
        ARENA_APPEND(draft->arena, firm.rules, firm.count, everything[i]);
        firm.rules[i].label = label;
    }
    for (size_t i = 0; i < own->count; i++)
        if (is_firm(&draft->out->labels[own->rules[i].label]))
            ARENA_APPEND(draft->arena, firm.rules, firm.count, own->rules[i]);
    return firm;
}
