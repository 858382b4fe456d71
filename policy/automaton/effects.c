/* policy/automaton/effects.c: find out what each rule does.
 *
 * The table's automaton stops looking beneath a blocked path, so this explores one of its own. It
 * stays small by leaving out the labels. */
#include "policy/automaton/effects.h"

#include <string.h>

#include "base/arena.h"
#include "policy/automaton/blocking.h"

#define GRANTING_KINDS                                                                             \
    (NFA_KIND_BIT(RULE_READ_ONLY) | NFA_KIND_BIT(RULE_READ_WRITE) |                                \
     NFA_KIND_BIT(RULE_EXEC_ALLOW) | NFA_KIND_BIT(RULE_LIBRARY))
#define WATCHED_KINDS                                                                              \
    (GRANTING_KINDS | NFA_KIND_BIT(RULE_NO_WRITE) | NFA_KIND_BIT(RULE_NO_ACCESS) |                 \
     NFA_KIND_BIT(RULE_BLOCKED) | NFA_KIND_BIT(RULE_EXCEPT))

/* A context is a word of these, and then a struct blocking. */
enum {
    OWN_ACCESS = 1 << 0,
    BASE_ACCESS = 1 << 1,
    OWN_LISTING = 1 << 2, /* by EXEC_ALLOW or LIBRARY */
    BASE_LISTING = 1 << 3,
    UNDER_READ_WRITE = 1 << 4,
};

/* What holds for some key at or beneath a state. */
enum {
    FOUND_OPEN = 1 << 0,
    FOUND_OWN_HIDDEN = 1 << 1,
    FOUND_BASE_HIDDEN = 1 << 2,
};

struct survey {
    struct subsets *subsets;
    struct intern contexts;
    struct dfa dfa;
    uint8_t *found;
};

/* `decider` is the first of the rules that match along with `rule`. */
static uint32_t apply(uint32_t flags, const struct rule *rule, const struct rule *decider)
{
    switch (rule->kind) {
    case RULE_READ_ONLY:
    case RULE_READ_WRITE:
        if (rule == decider)
            flags &= ~BASE_ACCESS;
        if (rule->kind == RULE_READ_WRITE)
            flags |= UNDER_READ_WRITE;
        return flags | (rule->from_base ? BASE_ACCESS : OWN_ACCESS);
    case RULE_NO_ACCESS:
        if (rule == decider)
            flags &= ~(OWN_ACCESS | BASE_ACCESS);
        return flags & ~(OWN_LISTING | BASE_LISTING);
    case RULE_EXEC_ALLOW:
    case RULE_LIBRARY:
        return flags | (rule->from_base ? BASE_LISTING : OWN_LISTING);
    default:
        return flags;
    }
}

static uint32_t add_context(struct survey *survey, uint32_t flags, const struct blocking *blocking)
{
    uint32_t words[1 + sizeof(*blocking) / sizeof(uint32_t)];

    words[0] = flags;
    return intern_add(&survey->contexts, words, 1 + blocking_save(blocking, words + 1));
}

static uint32_t load_context(const struct survey *survey, uint32_t context,
                             struct blocking *blocking)
{
    const uint32_t *saved = intern_key(&survey->contexts, context);

    blocking_load(blocking, saved + 1);
    return saved[0];
}

static struct dfa_state fold(void *self, const struct subset *ended, uint32_t context)
{
    struct survey *survey = self;
    const struct subset_end end = subset_end_for(survey->subsets, ended, 0);
    struct blocking blocking;
    uint32_t flags = load_context(survey, context, &blocking);

    if (end.match_count == 0 && blocking.mark_count == 0)
        return (struct dfa_state){ end.next, context };
    for (size_t i = 0; i < end.match_count; i++)
        if (end.matches[i].rule->kind == RULE_NO_ACCESS)
            flags &= ~UNDER_READ_WRITE;
    for (size_t i = 0; i < end.match_count; i++)
        flags = apply(flags, end.matches[i].rule, end.matches[0].rule);
    blocking_fold(&blocking, &end, true);
    return (struct dfa_state){ end.next, add_context(survey, flags, &blocking) };
}

static uint8_t found_at(const struct survey *survey, uint32_t state)
{
    struct blocking blocking;
    const uint32_t flags =
        load_context(survey, dfa_state_at(&survey->dfa, state).context, &blocking);

    if (!blocking_label(&blocking))
        return FOUND_OPEN;
    return (flags & (OWN_ACCESS | OWN_LISTING) ? FOUND_OWN_HIDDEN : 0) |
           (flags & (BASE_ACCESS | BASE_LISTING) ? FOUND_BASE_HIDDEN : 0);
}

/* Passes one finding on to every state that leads to it. */
static void spread(uint8_t *found, const struct graph *reverse, uint8_t finding, uint32_t *stack)
{
    size_t height = 0;

    for (uint32_t state = 0; state < reverse->state_count; state++) {
        if (found[state] & finding)
            stack[height++] = state;
    }
    while (height > 0) {
        const uint32_t state = stack[--height];

        for (uint32_t i = reverse->starts[state]; i < reverse->starts[state + 1]; i++) {
            const uint32_t before = graph_target(reverse->edges[i]);

            if (!(found[before] & finding))
                stack[height++] = before;
            found[before] |= finding;
        }
    }
}

static void look_beneath(struct survey *survey)
{
    struct arena *arena = survey->subsets->arena;
    const struct graph reverse = graph_reverse(arena, &survey->dfa.graph);
    uint32_t *stack = arena_alloc(arena, reverse.state_count * sizeof(*stack));

    survey->found = arena_alloc(arena, reverse.state_count);
    for (uint32_t state = 0; state < reverse.state_count; state++) {
        if (dfa_starts_component(&survey->dfa, state))
            survey->found[state] = found_at(survey, state);
    }
    spread(survey->found, &reverse, FOUND_OPEN, stack);
    spread(survey->found, &reverse, FOUND_OWN_HIDDEN, stack);
    spread(survey->found, &reverse, FOUND_BASE_HIDDEN, stack);
}

/* Credits the rules that match if the key ends in `state`. */
static void credit(const struct survey *survey, uint32_t state, const struct rule_layer *layer,
                   struct rule_effect *effects)
{
    const struct subset *ended = &survey->subsets->items[dfa_state_at(&survey->dfa, state).subset];
    const uint32_t after = dfa_after_slash(&survey->dfa, state);
    const uint8_t found = survey->found[after];

    for (size_t i = 0; i < ended->match_count; i++) {
        const struct rule *rule = ended->matches[i].rule;
        struct rule_effect *effect = &effects[rule - layer->rules];
        const uint32_t context = dfa_state_at(&survey->dfa, after).context;

        if (NFA_KIND_BIT(rule->kind) & GRANTING_KINDS)
            effect->grants |= (found & FOUND_OPEN) != 0;
        if (rule->kind == RULE_BLOCKED && found_at(survey, after) != FOUND_OPEN) {
            effect->hides |= (found & FOUND_OWN_HIDDEN) != 0;
            effect->hides_base |= (found & FOUND_BASE_HIDDEN) != 0;
        }
        if ((rule->kind == RULE_READ_ONLY || rule->kind == RULE_NO_WRITE) &&
            rule->kind == ended->matches[0].rule->kind)
            effect->protects |= (*intern_key(&survey->contexts, context) & UNDER_READ_WRITE) != 0;
    }
}

bool effects_find(struct subsets *subsets, const struct rule_layer *layer,
                  struct rule_effect *effects, const struct rule **out_culprit)
{
    struct survey survey = { .subsets = subsets, .contexts.arena = subsets->arena };
    struct subset_kinds unwatched;

    memset(&unwatched, UINT8_MAX, sizeof(unwatched));
    unwatched.of_layer[0] = ~WATCHED_KINDS;

    const struct dfa_state start = { subset_without(subsets, subset_start(subsets), &unwatched),
                                     add_context(&survey, 0, &(struct blocking){ 0 }) };
    if (!dfa_explore(subsets->arena, subsets, start, &(struct dfa_contexts){ &survey, fold, NULL },
                     &survey.dfa)) {
        *out_culprit = dfa_culprit(&survey.dfa);
        return false;
    }
    look_beneath(&survey);
    for (uint32_t state = 0; state < survey.dfa.graph.state_count; state++)
        credit(&survey, state, layer, effects);
    return true;
}
