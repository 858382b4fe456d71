/* tests/unit/policy/reference.c: match by backtracking, and judge by going through every rule. */
#include "tests/unit/policy/reference.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#define KIND(kind) (1U << (kind))

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

static const char *after_character(const char *name)
{
    do
        name++;
    while (is_continuation(*name));
    return name;
}

static bool name_matches(const char *pattern, const char *name);

/* Takes sets with no escapes and no ']' or '-' as members. */
static bool set_matches(const char *set, const char *name)
{
    const bool is_negated = *set == '!' || *set == '^';
    bool is_member = false;

    for (set += is_negated; *set != ']'; set++) {
        const char low = *set;

        set += set[1] == '-' ? 2 : 0;
        is_member |= *name >= low && *name <= *set;
    }
    if (is_negated)
        return !is_member && name_matches(set + 1, after_character(name));
    return is_member && name_matches(set + 1, name + 1);
}

/* Takes braces with none of "{,}" escaped inside. */
static bool choice_matches(const char *open, const char *name)
{
    const char *close = open;
    const char *start = open + 1;
    int depth = 1;

    while (depth > 0) {
        close++;
        depth += (*close == '{') - (*close == '}');
    }
    for (const char *at = start; at <= close; at++) {
        char spelled[PATH_MAX];

        if (depth == 0 && (*at == ',' || at == close)) {
            snprintf(spelled, sizeof(spelled), "%.*s%s", (int)(at - start), start, close + 1);
            if (name_matches(spelled, name))
                return true;
            start = at + 1;
        }
        depth += (*at == '{') - (*at == '}');
    }
    return false;
}

/* Both end at a slash. */
static bool name_matches(const char *pattern, const char *name)
{
    const bool has_byte = *name && *name != '/';

    switch (*pattern) {
    case '\0':
    case '/':
        return !has_byte;
    case '{':
        return choice_matches(pattern, name);
    case '*':
        return name_matches(pattern + 1, name) || (has_byte && name_matches(pattern, name + 1));
    case '?':
        return has_byte && !is_continuation(*name) &&
               name_matches(pattern + 1, after_character(name));
    case '[':
        return has_byte && !is_continuation(*name) && set_matches(pattern + 1, name);
    case '\\':
        return *name == pattern[1] && name_matches(pattern + 2, name + 1);
    default:
        return *name == *pattern && name_matches(pattern + 1, name + 1);
    }
}

static const char *next_component(const char *text)
{
    text = strchrnul(text, '/');
    return text + (*text == '/');
}

static unsigned component_count(const char *key)
{
    return *key ? 1 + component_count(next_component(key)) : 0;
}

static bool is_globstar(const char *pattern)
{
    return strncmp(pattern, "**/", 3) == 0;
}

/* Bit n is set if the pattern matches the key's first n components. */
static uint64_t depths_of(const char *pattern, const char *key)
{
    if (!*pattern)
        return 1;
    if (!*key)
        return 0;
    if (is_globstar(pattern))
        return depths_of(next_component(pattern), key) | depths_of(pattern, next_component(key))
                                                             << 1;
    if (!name_matches(pattern, key))
        return 0;
    return depths_of(next_component(pattern), next_component(key)) << 1;
}

static bool is_above(const char *key, const char *pattern)
{
    if (!*key)
        return *pattern != '\0';
    return *pattern && !is_globstar(pattern) && name_matches(pattern, key) &&
           is_above(next_component(key), next_component(pattern));
}

/* One layer against one key. */
struct trial {
    const struct rule_layer *layer;
    uint64_t depths[REFERENCE_MAX_RULES]; /* where each rule matches and counts */
    uint32_t guard;
};

static uint64_t depths_of_kinds(const struct trial *trial, unsigned kinds)
{
    uint64_t depths = 0;

    for (size_t i = 0; i < trial->layer->count; i++)
        depths |= KIND(trial->layer->rules[i].kind) & kinds ? trial->depths[i] : 0;
    return depths;
}

static uint64_t deepest(uint64_t depths)
{
    return depths ? 1ULL << (63 - __builtin_clzll(depths)) : 0;
}

static void cancel(struct trial *trial, size_t index)
{
    const struct rule *rules = trial->layer->rules;
    const uint64_t fence = deepest(depths_of_kinds(trial, KIND(RULE_NO_ACCESS)));

    if (fence && (rules[index].kind == RULE_EXEC_ALLOW || rules[index].kind == RULE_LIBRARY))
        trial->depths[index] &= ~(fence - 1);
    for (size_t i = 0; i < trial->layer->count; i++) {
        if (rules[index].kind == RULE_BLOCKED && rules[i].kind == RULE_EXCEPT &&
            rules[i].entry == rules[index].entry && trial->depths[i])
            trial->depths[index] = 0;
    }
}

static struct trial try_key(const struct rule_layer *layer, const char *key)
{
    const unsigned stricter =
        KIND(RULE_BLOCKED) | KIND(RULE_LOCKED) | KIND(RULE_READ_ONLY) | KIND(RULE_NO_WRITE);
    const bool is_path = *key == '/';
    struct trial trial = { .layer = layer };

    for (size_t i = 0; i < layer->count; i++) {
        const struct rule *rule = &layer->rules[i];

        if ((*rule->pattern == '/') != is_path)
            continue;
        trial.depths[i] = depths_of(rule->pattern + is_path, key + is_path);
        if (rule->kind == RULE_NAME_DENY || rule->kind == RULE_NO_SYMLINK)
            trial.depths[i] &= 1ULL << component_count(key + is_path);
        if ((KIND(rule->kind) & stricter) && is_above(key + 1, rule->pattern + 1) &&
            (!trial.guard || rule->label < trial.guard))
            trial.guard = rule->label;
    }
    for (size_t i = 0; i < layer->count; i++)
        cancel(&trial, i);
    return trial;
}

/* Among the rules of `kinds` that match at `depth`: the earliest kind, then the lowest label. */
static const struct rule *best_at(const struct trial *trial, unsigned kinds, uint64_t depth)
{
    const struct rule *best = NULL;

    for (size_t i = 0; i < trial->layer->count; i++) {
        const struct rule *rule = &trial->layer->rules[i];

        if ((KIND(rule->kind) & kinds) && (trial->depths[i] & depth) &&
            (!best || rule->kind < best->kind ||
             (rule->kind == best->kind && rule->label < best->label)))
            best = rule;
    }
    return best;
}

static uint32_t label_of(const struct trial *trial, enum rule_kind kind)
{
    const uint64_t depths = depths_of_kinds(trial, KIND(kind));
    const struct rule *rule = best_at(trial, KIND(kind), depths & -depths);

    return rule ? rule->label : 0;
}

static const struct rule *decider(const struct trial *trial, uint64_t *depths)
{
    const unsigned kinds =
        KIND(RULE_READ_ONLY) | KIND(RULE_READ_WRITE) | KIND(RULE_NO_WRITE) | KIND(RULE_NO_ACCESS);
    const uint64_t depth = deepest(depths_of_kinds(trial, kinds) & *depths);

    *depths = depth - 1;
    return best_at(trial, kinds, depth);
}

struct access {
    const struct rule *reader;
    bool writes;
    uint32_t write_label;
};

static struct access access_within(const struct trial *trial, uint64_t depths)
{
    const struct rule *rule = decider(trial, &depths);

    if (!rule || rule->kind == RULE_NO_ACCESS)
        return (struct access){ 0 };
    if (rule->kind != RULE_NO_WRITE)
        return (struct access){ rule, rule->kind == RULE_READ_WRITE, rule->label };

    const struct access above = access_within(trial, depths);
    return (struct access){ above.reader, false, above.writes ? rule->label : above.write_label };
}

static void put(struct table_verdict *verdict, enum table_right right, bool is_granted,
                uint32_t granter, uint32_t refuser)
{
    verdict->rights |= is_granted ? TABLE_BIT(right) : 0;
    verdict->rule[right] = is_granted ? granter : refuser;
}

static struct table_verdict judge_layer(const struct rule_layer *layer, const char *key)
{
    const struct trial trial = try_key(layer, key);
    const struct access access = access_within(&trial, UINT64_MAX);
    uint32_t of[RULE_NET_DENY + 1];
    struct table_verdict verdict = { 0 };

    for (unsigned kind = 0; kind <= RULE_NET_DENY; kind++)
        of[kind] = label_of(&trial, kind);

    const uint32_t listing = of[RULE_EXEC_ALLOW] ?: of[RULE_LIBRARY];
    const uint32_t code = listing ?: of[RULE_SYSTEM_LIBRARY];
    const uint32_t reader = access.reader ? access.reader->label : listing;
    const uint32_t no_write = of[RULE_BLOCKED] ?: of[RULE_LOCKED] ?: access.write_label;
    const uint32_t no_code = of[RULE_BLOCKED] ?: of[RULE_EXEC_DENY] ?: of[RULE_NAME_DENY];
    const uint32_t guard = trial.guard ?: of[RULE_NO_SYMLINK];
    const bool reads = !of[RULE_BLOCKED] && reader;
    const bool writes = !of[RULE_BLOCKED] && !of[RULE_LOCKED] && access.writes;
    const bool runs = reads && !no_code;

    put(&verdict, TABLE_READ, reads, reader, of[RULE_BLOCKED]);
    put(&verdict, TABLE_WRITE, writes, access.write_label, no_write);
    put(&verdict, TABLE_EXEC,
        runs && !of[RULE_LOADER] && (!layer->exec_listed || of[RULE_EXEC_ALLOW]),
        of[RULE_EXEC_ALLOW] ?: reader, no_code ?: of[RULE_LOADER]);
    put(&verdict, TABLE_MAP, runs && (!layer->exec_listed || code), code ?: reader, no_code);
    put(&verdict, TABLE_SYMLINK, writes && !guard, access.write_label, writes ? guard : no_write);
    put(&verdict, TABLE_NET, of[RULE_NET_ALLOW] && !of[RULE_NET_DENY], of[RULE_NET_ALLOW],
        of[RULE_NET_DENY]);
    return verdict;
}

/* The last layer of that sort that refuses the right, or -1. */
static int last_refuser(const struct rule_layer *layers, const struct table_verdict *verdicts,
                        size_t count, unsigned right, bool is_audited, bool has_rule)
{
    int found = -1;

    for (size_t i = 0; i < count; i++)
        if (!(verdicts[i].rights & TABLE_BIT(right)) && layers[i].is_audited == is_audited &&
            (verdicts[i].rule[right] != 0) == has_rule)
            found = (int)i;
    return found;
}

static uint32_t blame(const struct rule_layer *layers, const struct table_verdict *verdicts,
                      size_t count, unsigned right)
{
    /* Whether it is audited, and whether it has a rule. */
    static const bool for_files[4][2] = { { 0, 1 }, { 0, 0 }, { 1, 1 }, { 1, 0 } },
                      for_net[4][2] = { { 0, 1 }, { 1, 1 }, { 0, 0 }, { 1, 0 } };

    for (size_t i = 0; i < 4; i++) {
        const bool *sort = right == TABLE_NET ? for_net[i] : for_files[i];
        const int at = last_refuser(layers, verdicts, count, right, sort[0], sort[1]);

        if (at < 0)
            continue;

        const bool is_code = right == TABLE_EXEC || right == TABLE_MAP;
        const bool reads = verdicts[at].rights & TABLE_BIT(TABLE_READ);

        return verdicts[at].rule[right]
                   ?: layers[at].lacks[right == TABLE_NET ? RULE_LACKS_NET
                                       : is_code && reads ? RULE_LACKS_PROGRAM
                                                          : RULE_LACKS_FILE];
    }
    return verdicts[0].rule[right];
}

struct table_verdict reference_judge(const struct rule_layer *layers, size_t layer_count,
                                     const char *key)
{
    struct table_verdict verdicts[8] = { 0 }, verdict = { .rights = TABLE_BIT(TABLE_RIGHTS) - 1 };
    uint32_t enforced = verdict.rights;
    bool has_audited = false;

    for (size_t i = 0; i < layer_count; i++) {
        verdicts[i] = judge_layer(&layers[i], key);
        verdict.rights &= verdicts[i].rights;
        enforced &= layers[i].is_audited ? ~0U : verdicts[i].rights;
        has_audited |= layers[i].is_audited;
    }
    for (unsigned right = 0; right < TABLE_RIGHTS; right++)
        verdict.rule[right] = blame(layers, verdicts, layer_count, right);

    const bool is_denied = last_refuser(layers, verdicts, layer_count, TABLE_NET, false, true) >= 0;

    if (!(verdict.rights & TABLE_BIT(TABLE_NET)) && verdict.rule[TABLE_NET] && !is_denied &&
        last_refuser(layers, verdicts, layer_count, TABLE_NET, true, true) < 0)
        verdict.rights |= TABLE_OPENABLE;
    if (has_audited && !(enforced & TABLE_BIT(TABLE_NET)) && !is_denied)
        verdict.rights |= TABLE_SPARABLE;
    if (has_audited)
        verdict.rights |= TABLE_SPARED(enforced);
    return verdict;
}

struct rule_effect reference_effect(const struct rule_layer *layer, size_t rule, const char *key)
{
    const unsigned grants =
        KIND(RULE_READ_ONLY) | KIND(RULE_READ_WRITE) | KIND(RULE_EXEC_ALLOW) | KIND(RULE_LIBRARY);
    struct trial trial = try_key(layer, key);
    const enum rule_kind kind = layer->rules[rule].kind;
    const struct rule *reader = access_within(&trial, UINT64_MAX).reader;
    uint64_t above = UINT64_MAX;
    const struct rule *winner = decider(&trial, &above);
    const uint64_t own = trial.depths[rule];
    const uint64_t fence = deepest(depths_of_kinds(&trial, KIND(RULE_NO_ACCESS)));
    struct rule_effect effect = {
        .grants = own && (KIND(kind) & grants) && !label_of(&trial, RULE_BLOCKED),
        .protects = (kind == RULE_READ_ONLY || kind == RULE_NO_WRITE) && winner &&
                    winner->kind == kind && (own & (above + 1)) &&
                    deepest(depths_of_kinds(&trial, KIND(RULE_READ_WRITE))) >= (fence ?: 1),
    };

    trial.depths[rule] = 0;
    if (kind != RULE_BLOCKED || !own || label_of(&trial, RULE_BLOCKED))
        return effect;
    for (size_t i = 0; i < layer->count; i++) {
        const struct rule *other = &layer->rules[i];

        if (other == reader ||
            (trial.depths[i] && (other->kind == RULE_EXEC_ALLOW || other->kind == RULE_LIBRARY)))
            *(other->from_base ? &effect.hides_base : &effect.hides) = true;
    }
    return effect;
}
