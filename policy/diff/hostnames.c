/* policy/diff/hostnames.c: the host names, and their ports, that a change opens.
 *
 * Two names that the same rules match have the same verdicts. So it is enough to try each name that
 * a rule states, one new name beneath each wildcard, and one that nothing matches; each at the
 * ports where a rule's range starts or ends. */
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/diff/comparison.h"
#include "policy/hosts.h"

enum { FROM, TO, SIDES };
enum { MAX_WORK = 100000000, KIND_ALIAS = 1 };

struct stated {
    const struct name_rule *rule;
    size_t side;
};

struct search {
    struct comparison *comparison;
    struct stated *stated; /* both sides' rules, by name */
    size_t stated_count, work;
    struct hosts hosts;
    const uint32_t *next_port; /* of the looser side */
};

/* One name, and just the rules that match it. */
struct trial {
    struct arena *scratch;
    const char *name;
    struct name_rules rules[SIDES];
    bool has_opened;
};

const uint32_t *hostnames_next_ports(struct arena *arena, const struct diff_side *side,
                                     bool with_any)
{
    const struct name_rules *rules = &side->compiled->names;
    uint32_t *next = arena_alloc(arena, (HOSTNAMES_NO_PORT + 1) * sizeof(*next));
    int *change = arena_alloc(arena, HOSTNAMES_NO_PORT * sizeof(*change)), covering = 0;

    for (size_t i = 0; i < rules->count; i++) {
        if (!rules->items[i].denies && (with_any || rules->items[i].name[0])) {
            change[rules->items[i].ports.high]++;
            change[rules->items[i].ports.low - 1]--;
        }
    }
    next[HOSTNAMES_NO_PORT] = HOSTNAMES_NO_PORT;
    for (uint32_t port = HOSTNAMES_NO_PORT; port-- > 0;) {
        covering += change[port];
        next[port] = covering > 0 && port != DNS_PORT ? port : next[port + 1];
    }
    return next;
}

static int compare_stated(const void *left, const void *right)
{
    const struct name_rule *one = ((const struct stated *)left)->rule;
    const struct name_rule *two = ((const struct stated *)right)->rule;

    return strcmp(one->name, two->name) ?: one->is_wildcard - two->is_wildcard;
}

static int compare_labels(const void *left, const void *right)
{
    return (int)((const struct name_rule *)left)->label -
           (int)((const struct name_rule *)right)->label;
}

/* Adds the rules that state just this, and returns whether there are any. */
static bool gather(const struct search *search, struct trial *trial, const char *name,
                   bool is_wildcard)
{
    const struct stated key = { .rule = &(struct name_rule){ name, .is_wildcard = is_wildcard } };
    const struct stated *end = search->stated + search->stated_count;
    const struct stated *at =
        bsearch(&key, search->stated, search->stated_count, sizeof(key), compare_stated);

    if (!at)
        return false;
    while (at > search->stated && compare_stated(at - 1, &key) == 0)
        at--;
    for (; trial && at < end && compare_stated(at, &key) == 0; at++)
        ARENA_APPEND(trial->scratch, trial->rules[at->side].items, trial->rules[at->side].count,
                     *at->rule);
    return true;
}

/* policy_explain() goes by the addresses of a name in /etc/hosts. Another host may not list it. */
static bool is_explained(const struct search *search, const char *name, const char *target)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const struct diff_side *from = search->comparison->from, *to = search->comparison->to;
    struct explanation was = { 0 }, is = { 0 };
    struct error err;

    for (size_t i = 0; i < search->hosts.count; i++) {
        if (strcmp(search->hosts.items[i].name, name) == 0) {
            policy_explain(&scratch, from->compiled, from->site, EXPLAIN_CONNECT, target, &was,
                           &err);
            policy_explain(&scratch, to->compiled, to->site, EXPLAIN_CONNECT, target, &is, &err);
            return !was.allowed && is.allowed;
        }
    }
    return true;
}

/* A `port` of 0 stands for the lookup alone. */
static void report(struct search *search, const char *name, unsigned port,
                   const uint32_t labels[SIDES], bool is_alias)
{
    struct comparison *comparison = search->comparison;

    if (!comparison_is_first(comparison, DIFF_NETWORK, is_alias * KIND_ALIAS, labels[FROM],
                             labels[TO]))
        return;

    struct diff_change change = {
        .area = DIFF_NETWORK,
        .what = port ? "connect" : "resolve",
        .example = port ? arena_printf(comparison->arena, "%s:%u", name, port)
                        : arena_strdup(comparison->arena, name),
        .is_uncertain = is_alias,
        .stricter = comparison->from->compiled->labels[labels[FROM]],
        .looser = comparison->to->compiled->labels[labels[TO]],
    };

    if (is_alias)
        change.remark = "by way of an allowed name that is an alias of it";
    else if (is_explained(search, name, change.example))
        change.ops = 1U << EXPLAIN_CONNECT;
    else
        change.remark = "wherever " HOSTS_PATH " does not list it";
    comparison_add(comparison, change);
}

static uint32_t find_deny(const struct name_rules *rules, unsigned port, bool with_any)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct name_rule *rule = &rules->items[i];

        if (rule->denies && (with_any || rule->name[0]) && rule->ports.low <= port &&
            port <= rule->ports.high)
            return rule->label;
    }
    return 0;
}

static void try_port(struct search *search, struct trial *trial, unsigned port)
{
    if (port == DNS_PORT || port >= HOSTNAMES_NO_PORT)
        return;

    SCOPED(arena_release) struct arena scratch = { 0 };
    const struct name_verdict was =
        names_judge_port(&scratch, &trial->rules[FROM], trial->name, (uint16_t)port);
    const struct name_verdict is =
        names_judge_port(&scratch, &trial->rules[TO], trial->name, (uint16_t)port);
    const unsigned open_port = search->next_port[port];
    const uint32_t denier = find_deny(&trial->rules[FROM], open_port, false);

    if (is.is_allowed && !was.is_allowed) {
        trial->has_opened = true;
        report(search, trial->name, port, (uint32_t[]){ was.label, is.label }, false);
    }
    /* What is denied of a name is denied of its aliases, so even a deny that overlaps no allowed
     * name counts. */
    if (denier && !find_deny(&trial->rules[TO], open_port, true) &&
        !names_judge_port(&scratch, &trial->rules[TO], trial->name, (uint16_t)open_port).is_allowed)
        report(search, trial->name, open_port, (uint32_t[]){ denier, 0 }, true);
}

static bool try_name(struct search *search, const char *name)
{
    static const unsigned usual_ports[] = { 443, 80, 22, DNS_PORT + 1 };
    SCOPED(arena_release) struct arena scratch = { 0 };
    struct trial trial = { &scratch, .name = name };

    gather(search, &trial, "", false);
    gather(search, &trial, name, false);
    for (const char *dot = name; (dot = strchr(dot + 1, '.'));)
        gather(search, &trial, dot + 1, true);

    const size_t count = trial.rules[FROM].count + trial.rules[TO].count;

    search->work += count * count;
    if (search->work > MAX_WORK)
        return false;
    for (size_t side = 0; side < SIDES; side++)
        if (trial.rules[side].count > 0)
            qsort(trial.rules[side].items, trial.rules[side].count, sizeof(struct name_rule),
                  compare_labels);
    for (size_t i = 0; i < COUNT_OF(usual_ports); i++)
        try_port(search, &trial, usual_ports[i]);
    for (size_t side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < trial.rules[side].count; i++) {
            try_port(search, &trial, trial.rules[side].items[i].ports.low);
            try_port(search, &trial, trial.rules[side].items[i].ports.high + 1U);
        }
    }

    const struct name_verdict was = names_judge(&scratch, &trial.rules[FROM], name);
    const struct name_verdict is = names_judge(&scratch, &trial.rules[TO], name);

    if (is.is_allowed && !was.is_allowed && !trial.has_opened)
        report(search, name, 0, (uint32_t[]){ was.label, is.label }, false);
    return true;
}

/* A name that only the wildcards for `domain` and above match; with no domain, only "*". */
static const char *new_name(struct arena *arena, const struct search *search, const char *domain)
{
    const char *name = domain[0] ? arena_printf(arena, "www.%s", domain) : "example.com";

    if (!domain[0] && gather(search, NULL, "com", true))
        name = "example";
    for (unsigned i = 1; gather(search, NULL, name, false); i++)
        name = arena_printf(arena, "host%u%s%s", i, domain[0] ? "." : "", domain);
    return name;
}

int hostnames_compare(struct comparison *comparison, struct error *err)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const struct name_rules *sides[SIDES] = { &comparison->from->compiled->names,
                                              &comparison->to->compiled->names };
    struct search search = { comparison,
                             .hosts = hosts_read(&scratch, comparison->to->site->root_fd),
                             .next_port = hostnames_next_ports(&scratch, comparison->to, true) };

    for (size_t side = 0; side < SIDES; side++)
        for (size_t i = 0; i < sides[side]->count; i++)
            ARENA_APPEND(&scratch, search.stated, search.stated_count,
                         (struct stated){ &sides[side]->items[i], side });
    if (search.stated_count == 0)
        return 0;
    qsort(search.stated, search.stated_count, sizeof(*search.stated), compare_stated);
    for (size_t i = 0; i < search.stated_count; i++) {
        const struct name_rule *rule = search.stated[i].rule;
        const bool is_one = rule->name[0] && !rule->is_wildcard;

        /* On every host, a rule for localhost is one for its addresses and no more. */
        if ((i > 0 && compare_stated(&search.stated[i - 1], &search.stated[i]) == 0) ||
            (is_one && strcmp(rule->name, "localhost") == 0))
            continue;
        if (!try_name(&search, is_one ? rule->name : new_name(&scratch, &search, rule->name)))
            return comparison_refuse("host names and ports", err);
    }
    return 0;
}
