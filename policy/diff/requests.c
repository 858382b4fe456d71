/* policy/diff/requests.c: the requests that a change to `rules` lets through.
 *
 * What two conditions have in common is not worked out: they are the same, or else may match in any
 * combination. A context can then go from one rule of the old file to a milder one of the new only
 * if neither's condition was tried, and so failed, on the way to the other. With no such pair,
 * nothing is opened. With one, a context that shows it makes it certain. */
#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "policy/diff/comparison.h"
#include "policy/diff/witness.h"

#define ABSENT SIZE_MAX

enum { MAX_TRIES = 16 };

/* One file's rules, and then one with no field, which always matches. */
struct ladder {
    struct screen_rule *rules;
    uint32_t *conditions; /* a number for each rule's */
    size_t count;
    size_t *first; /* for each such number, the first rule that has it, or ABSENT */
};

struct ladders {
    struct ladder *items;
    size_t count;
};

struct search {
    struct comparison *comparison;
    struct intern conditions;
    struct witness_search witnesses;
};

static uint32_t number_condition(struct search *search, const struct screen_rule *rule)
{
    enum { HEAD_WORDS = 4 };
    struct arena *arena = search->conditions.arena;

    if (!rule->field)
        return intern_add(&search->conditions, (const uint32_t[]){ 0 }, 1);

    struct value value = *rule->value;

    value_show(arena, &value);

    const size_t length = HEAD_WORDS + (rule->field->size + value.size) / sizeof(uint32_t) + 1;
    uint32_t *words = arena_alloc(arena, length * sizeof(*words));

    words[0] = rule->test;
    words[1] = value.kind;
    words[2] = (uint32_t)rule->field->size;
    words[3] = (uint32_t)value.size;
    memcpy(mempcpy(words + HEAD_WORDS, rule->field->text, rule->field->size), value.text,
           value.size);
    return intern_add(&search->conditions, words, length);
}

static struct ladders ladders_of(struct search *search, const struct policy *policy)
{
    static const struct screen_file none;
    struct arena *arena = search->conditions.arena;
    const size_t count = policy->screen ? policy->screen->file_count : 0;
    struct ladders ladders = { 0 };

    for (size_t i = 0; i < count || i == 0; i++) {
        const struct screen_file *file = count ? policy->screen->files[i] : &none;
        const struct screen_rule last = { .action = file->fallback,
                                          .origin =
                                              file->has_fallback ? file->origin : none.origin };
        struct ladder ladder = { 0 };

        for (size_t j = 0; j <= file->rule_count; j++)
            ARENA_APPEND(arena, ladder.rules, ladder.count,
                         j < file->rule_count ? file->rules[j] : last);
        ladder.conditions = arena_alloc(arena, ladder.count * sizeof(*ladder.conditions));
        for (size_t j = 0; j < ladder.count; j++)
            ladder.conditions[j] = number_condition(search, &ladder.rules[j]);
        ARENA_APPEND(arena, ladders.items, ladders.count, ladder);
    }
    return ladders;
}

static void index_ladders(const struct search *search, const struct ladders *ladders)
{
    const size_t count = search->conditions.count;

    for (struct ladder *ladder = ladders->items; ladder < ladders->items + ladders->count;
         ladder++) {
        ladder->first = arena_alloc(search->conditions.arena, count * sizeof(*ladder->first));
        for (size_t i = 0; i < count; i++)
            ladder->first[i] = ABSENT;
        for (size_t i = ladder->count; i-- > 0;)
            ladder->first[ladder->conditions[i]] = i;
    }
}

/* A rule refuses a context whose field it cannot compare, whatever its action. */
static bool can_mistype(const struct screen_rule *rule)
{
    if (rule->test == SCREEN_IN || rule->test == SCREEN_NOT_IN)
        return rule->value->kind != VALUE_LIST;
    return rule->test != SCREEN_EQ && rule->test != SCREEN_NE && rule->test != SCREEN_MATCHES;
}

static bool mistype_alike(const struct screen_rule *one, const struct screen_rule *other)
{
    return other->field && one->test == other->test && one->value->kind == other->value->kind &&
           one->value->kind < VALUE_LIST && value_equals(one->field, other->field);
}

/* The next rule of `to`, from `start`, that could be milder to what `from` decides by `strict`. */
static size_t next_mild(const struct ladder *from, size_t strict, const struct ladder *to,
                        size_t start)
{
    const struct screen_rule *rule = &from->rules[strict];
    const enum witness_level level = witness_level_of(rule->action);
    const size_t twin = to->first[from->conditions[strict]];

    if (from->first[from->conditions[strict]] < strict ||
        (level == WITNESS_ALLOWED && !can_mistype(rule)))
        return ABSENT;
    for (size_t mild = start; mild < to->count && mild <= twin; mild++) {
        const enum witness_level other = witness_level_of(to->rules[mild].action);

        if (other == WITNESS_REFUSED || to->first[to->conditions[mild]] < mild ||
            from->first[to->conditions[mild]] < strict)
            continue;
        if (other < level ||
            (mild != twin && can_mistype(rule) && !mistype_alike(rule, &to->rules[mild])))
            return mild;
    }
    return ABSENT;
}

/* Each file refuses by itself, so any one that is as strict as `from` keeps its refusals. */
static const struct ladder *find_closest(const struct ladder *from, const struct ladders *to)
{
    const struct ladder *best = to->items;
    size_t best_lifted = ABSENT, best_shared = 0;

    for (const struct ladder *ladder = to->items; ladder < to->items + to->count; ladder++) {
        size_t lifted = 0, shared = 0;

        for (size_t i = 0; i < from->count; i++) {
            lifted += next_mild(from, i, ladder, 0) != ABSENT;
            shared += ladder->first[from->conditions[i]] != ABSENT;
        }
        if (lifted == 0)
            return ladder;
        if (shared > best_shared || (shared == best_shared && lifted < best_lifted)) {
            best = ladder;
            best_lifted = lifted;
            best_shared = shared;
        }
    }
    return best;
}

static struct compile_label label_of(struct arena *arena, const struct screen_rule *rule)
{
    const char *action = screen_action_names[rule->action];

    if (!rule->origin.file)
        return (struct compile_label){ .rule = "default", .reason = "no rule matches" };
    return (struct compile_label){ policy_origin_text(arena, &rule->origin),
                                   rule->field ? "rules" : "defaults.action",
                                   rule->field ? arena_printf(arena, "%s, %s", rule->name, action)
                                               : action,
                                   rule->origin,
                                   0,
                                   NULL };
}

/* What is said of one rule: of a new one that allows, or else of an old one that was lifted. */
struct finding {
    const struct screen_rule *strict, *mild;
    const char *witness;
    unsigned tries;
};

static void offer(struct search *search, struct finding *finding, const struct screen_rule *strict,
                  const struct screen_rule *mild)
{
    /* That no rule matches is the likeliest way, and comes last. */
    if (finding->witness || (++finding->tries > MAX_TRIES && strict->field && mild->field))
        return;
    finding->witness = witness_find(search->comparison->arena, &search->witnesses, strict, mild);
    if (finding->witness || !finding->strict) {
        finding->strict = strict;
        finding->mild = mild;
    }
}

static void compare_ladders(struct search *search, const struct ladder *from,
                            const struct ladder *to)
{
    struct comparison *comparison = search->comparison;
    const size_t count = from->count + to->count;
    struct finding *findings = arena_alloc(search->conditions.arena, count * sizeof(*findings));

    for (size_t strict = 0; strict < from->count; strict++) {
        for (size_t mild = 0; (mild = next_mild(from, strict, to, mild)) != ABSENT; mild++) {
            const bool is_new = from->first[to->conditions[mild]] == ABSENT;

            offer(search, &findings[is_new ? from->count + mild : strict], &from->rules[strict],
                  &to->rules[mild]);
        }
    }
    for (const struct finding *finding = findings; finding < findings + count; finding++)
        if (finding->strict)
            comparison_add(comparison,
                           (struct diff_change){
                               DIFF_REQUESTS, "request", finding->witness,
                               finding->witness ? NULL : "conditions are not compared exactly",
                               .is_uncertain = !finding->witness,
                               .stricter = label_of(comparison->arena, finding->strict),
                               .looser = label_of(comparison->arena, finding->mild) });
}

/* Whether the rule, by itself, matches the commands of a policy with this name. */
static bool matches_name(struct screen_rule rule, const char *name)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    struct screen_file *file = &(struct screen_file){ .rules = &rule, .rule_count = 1 };
    const struct policy policy = { name, .screen = &(struct screen){ &file, .file_count = 1 } };

    return screen_command(&scratch, &policy, (struct policy_words){ 0 }).rule != NULL;
}

/* A command's agent_id is its policy's name. */
static void compare_names(struct comparison *comparison, const struct ladders *to)
{
    const char *was = comparison->from->policy->name, *is = comparison->to->policy->name;
    const struct diff_change change = { DIFF_REQUESTS, "name", .is_uncertain = true,
                                        .remark = "a rule on agent_id tells the two apart" };

    for (const struct ladder *ladder = to->items; ladder < to->items + to->count; ladder++) {
        for (const struct screen_rule *rule = ladder->rules; rule->field; rule++) {
            if (strcmp(rule->field->text, "agent_id") == 0 &&
                matches_name(*rule, was) != matches_name(*rule, is)) {
                comparison_add_values(comparison, change, was, is);
                return;
            }
        }
    }
}

int requests_compare(struct comparison *comparison, struct error *err)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    struct search search = { comparison,
                             { .arena = &scratch },
                             { .from = comparison->from->policy, .to = comparison->to->policy } };
    const struct ladders from = ladders_of(&search, comparison->from->policy);
    const struct ladders to = ladders_of(&search, comparison->to->policy);

    (void)err;
    index_ladders(&search, &from);
    index_ladders(&search, &to);
    for (size_t i = 0; i < from.count; i++)
        compare_ladders(&search, &from.items[i], find_closest(&from.items[i], &to));
    if (!comparison->is_reversed)
        compare_names(comparison, &to);
    return 0;
}
