/* policy/automaton/blocking.c: track BLOCKED and EXCEPT rules down a path. */
#include "policy/automaton/blocking.h"

#include <string.h>

/* Whether a rule of this kind and entry can match further down. */
static bool is_ahead(const struct subset_end *end, enum rule_kind kind, uint32_t entry)
{
    const struct nfa *nfa = end->subsets->nfa;
    const uint32_t *last;

    for (const uint32_t *at = subset_nodes(end->subsets, end->next, &last); at < last; at++) {
        end->subsets->work++;
        if (nfa->nodes[*at].layer == end->layer && nfa->nodes[*at].kind == kind &&
            nfa_leads_to_entry(nfa, *at, entry))
            return true;
    }
    return false;
}

static size_t find_mark(const struct blocking *blocking, uint32_t entry)
{
    size_t i = 0;

    while (i < blocking->mark_count && blocking->marks[i].entry != entry)
        i++;
    return i;
}

static void insert_mark(struct blocking *blocking, const struct subset_end *end, size_t at,
                        struct blocking_mark mark)
{
    if (blocking->mark_count == BLOCKING_MAX_MARKS) {
        subsets_exhaust(end->subsets);
        return;
    }
    memmove(blocking->marks + at + 1, blocking->marks + at,
            (blocking->mark_count++ - at) * sizeof(mark));
    blocking->marks[at] = mark;
}

static void block(struct blocking *blocking, const struct subset_end *end,
                  struct blocking_mark mark)
{
    if (blocking->label)
        return;
    if (!mark.entry)
        blocking->label = mark.label;
    else if (find_mark(blocking, mark.entry) == blocking->mark_count)
        insert_mark(blocking, end, blocking->mark_count, mark);
}

static void except(struct blocking *blocking, const struct subset_end *end, uint32_t entry)
{
    size_t at = find_mark(blocking, entry);

    if (at < blocking->mark_count)
        memmove(blocking->marks + at, blocking->marks + at + 1,
                (--blocking->mark_count - at) * sizeof(*blocking->marks));
    if (!is_ahead(end, RULE_BLOCKED, entry))
        return;
    at = 0;
    while (at < blocking->mark_count && !blocking->marks[at].label &&
           blocking->marks[at].entry < entry)
        at++;
    insert_mark(blocking, end, at, (struct blocking_mark){ .entry = entry });
}

/* Makes final the first block that no exception can reach, and drops what no longer matters. */
static void settle(struct blocking *blocking, const struct subset_end *end)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < blocking->mark_count; i++) {
        if (blocking->marks[i].label && !is_ahead(end, RULE_EXCEPT, blocking->marks[i].entry)) {
            blocking->label = blocking->marks[i].label;
            blocking->mark_count = i;
        }
    }
    for (uint32_t i = 0; i < blocking->mark_count; i++) {
        const struct blocking_mark mark = blocking->marks[i];

        if (mark.label || (!blocking->label && is_ahead(end, RULE_BLOCKED, mark.entry)))
            blocking->marks[kept++] = mark;
    }
    blocking->mark_count = kept;
}

void blocking_fold(struct blocking *blocking, const struct subset_end *end, bool is_anonymous)
{
    for (size_t i = 0; i < end->match_count; i++) {
        const struct rule *rule = end->matches[i].rule;

        if (rule->kind == RULE_BLOCKED)
            block(blocking, end,
                  (struct blocking_mark){ rule->entry, is_anonymous ? 1 : rule->label });
        else if (rule->kind == RULE_EXCEPT)
            except(blocking, end, rule->entry);
        end->subsets->work += blocking->mark_count;
    }
    settle(blocking, end);
}

uint32_t blocking_label(const struct blocking *blocking)
{
    for (size_t i = 0; i < blocking->mark_count; i++) {
        if (blocking->marks[i].label)
            return blocking->marks[i].label;
    }
    return blocking->label;
}

size_t blocking_save(const struct blocking *blocking, uint32_t *words)
{
    words[0] = blocking->label;
    words[1] = blocking->mark_count;
    memcpy(words + 2, blocking->marks, blocking->mark_count * sizeof(*blocking->marks));
    return 2 + 2 * (size_t)blocking->mark_count;
}

size_t blocking_load(struct blocking *blocking, const uint32_t *words)
{
    blocking->label = words[0];
    blocking->mark_count = words[1];
    memcpy(blocking->marks, words + 2, blocking->mark_count * sizeof(*blocking->marks));
    return 2 + 2 * (size_t)blocking->mark_count;
}
