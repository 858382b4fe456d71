/* policy/diff/paths.c: the files, programs and Unix sockets that a change opens. */
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/diff/comparison.h"
#include "policy/diff/example.h"
#include "policy/pattern.h"

#define OP(name) (1U << EXPLAIN_##name)
#define BUILT_IN UINT32_MAX /* in place of a label: any grant that the policy did not write */

enum { MAX_TRIES = 24 };

/* Where a path is the sandbox's own, and not the host's. Its label in PRODUCT_KEYS is one more. */
enum zone { PRIVATE_FROM = 1 << 0, PRIVATE_TO = 1 << 1 };

enum kind {
    KIND_HOST,
    KIND_PRIVATE,
    KIND_UNCOVERED, /* allowed before, but in a private directory, and now in the host's */
};

/* What the paths of one group have in common. */
struct cause {
    uint32_t kind, refuser, granter, ops;
};

struct group {
    struct cause cause;
    const struct compile_label *stricter, *looser;
    struct example example;
    unsigned tries;
};

struct search {
    struct comparison *comparison;
    struct product product;
    struct intern causes;
    struct group *groups;
    size_t group_count;
};

#define WORDS_OF(cause)                                                                            \
    ((const uint32_t[]){ (cause).kind, (cause).refuser, (cause).granter, (cause).ops }), 4

static void add_zones(struct arena *arena, const struct comparison *comparison,
                      const struct policy_words *paths, struct rule_layer *layer)
{
    for (size_t i = 0; i < paths->count; i++)
        product_add_rule(
            arena, layer, RULE_READ_ONLY, pattern_escape(arena, paths->items[i]),
            1 + PRIVATE_FROM * policy_is_private(comparison->from->compiled, paths->items[i]) +
                PRIVATE_TO * policy_is_private(comparison->to->compiled, paths->items[i]));
}

static int build_keys(struct arena *arena, const struct comparison *comparison, struct table *out,
                      struct error *err)
{
    const struct compiled_policy *sides[] = { comparison->from->compiled,
                                              comparison->to->compiled };
    struct rule_layer layer = product_all_paths(arena);

    product_add_rule(arena, &layer, RULE_READ_ONLY, "/", 1);
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        add_zones(arena, comparison, &sides[i]->private_dirs, &layer);
        add_zones(arena, comparison, &sides[i]->windows, &layer);
    }
    return product_build(arena, &layer, out, err);
}

static unsigned allowed_ops(const struct table_verdict *verdict)
{
    unsigned ops = 0;

    for (enum explain_op op = 0; op < EXPLAIN_OPS; op++)
        ops |= (unsigned)table_allows(verdict, explain_right(op)) << op;
    return ops & ~OP(LISTEN);
}

/* Running implies mapping, and writing implies making links. */
static unsigned without_implied(unsigned ops)
{
    return ops & ~(ops & OP(EXEC) ? OP(MAP) : 0) & ~(ops & OP(WRITE) ? OP(SYMLINK) : 0);
}

static void offer(struct search *search, const struct product_walk *walk, struct group offered)
{
    const uint32_t index = intern_add(&search->causes, WORDS_OF(offered.cause));

    if (index == search->group_count)
        ARENA_APPEND(search->causes.arena, search->groups, search->group_count, offered);

    struct group *group = &search->groups[index];

    if (group->example.rank == EXAMPLE_EXISTS || ++group->tries > MAX_TRIES)
        return;

    SCOPED(arena_release) struct arena scratch = { 0 };

    offered.example =
        example_of_path(&scratch, &search->product, search->comparison->to->site->root_fd,
                        product_key(&scratch, walk), offered.cause.ops);
    if (offered.example.rank <= group->example.rank)
        return;
    offered.example.path = arena_strdup(search->comparison->arena, offered.example.path);
    offered.tries = group->tries;
    *group = offered;
}

/* Offers the key once for each pair of rules that decides some of `ops`. */
static void offer_ops(struct search *search, const struct product_walk *walk,
                      const struct product_verdicts *verdicts, enum kind kind, unsigned ops)
{
    const struct table_verdict *from = &verdicts->of[PRODUCT_FROM], *to = &verdicts->of[PRODUCT_TO];

    while (ops) {
        const enum table_right right = explain_right((enum explain_op)__builtin_ctz(ops));
        struct group group = {
            { kind, from->rule[right], to->rule[right], 0 },
            explain_label(search->comparison->from->compiled, from, right),
            .looser = explain_label(search->comparison->to->compiled, to, right),
        };

        for (enum explain_op op = 0; op < EXPLAIN_OPS; op++)
            if (from->rule[explain_right(op)] == group.cause.refuser &&
                to->rule[explain_right(op)] == group.cause.granter)
                group.cause.ops |= ops & 1U << op;
        ops &= ~group.cause.ops;
        if (group.looser->origin.from_base)
            group.cause.granter = BUILT_IN;
        offer(search, walk, group);
    }
}

static bool has_reason(const struct compile_label *label, const char *reason)
{
    return label->reason && strcmp(label->reason, reason) == 0;
}

/* A glob right in a private directory shows whatever matches it at the start. */
static bool shows_matches(const struct diff_side *side, const struct table_verdict *verdict)
{
    const struct compile_label *label = &side->compiled->labels[verdict->rule[TABLE_READ]];

    return (has_reason(label, "filesystem.read_only") ||
            has_reason(label, "filesystem.read_write")) &&
           strpbrk(label->written, "*?[");
}

static bool visit(void *context, const struct product_walk *walk,
                  const struct product_verdicts *verdicts)
{
    struct search *search = context;
    unsigned zone = verdicts->of[PRODUCT_KEYS].rule[TABLE_READ] - 1;
    const unsigned had = allowed_ops(&verdicts->of[PRODUCT_FROM]);
    const unsigned has = allowed_ops(&verdicts->of[PRODUCT_TO]);

    if (zone & PRIVATE_FROM && shows_matches(search->comparison->from, &verdicts->of[PRODUCT_FROM]))
        zone &= ~PRIVATE_FROM;
    if (zone & PRIVATE_TO && shows_matches(search->comparison->to, &verdicts->of[PRODUCT_TO]))
        zone &= ~PRIVATE_TO;
    offer_ops(search, walk, verdicts, zone & PRIVATE_TO ? KIND_PRIVATE : KIND_HOST,
              without_implied(has & ~had));
    if (zone == PRIVATE_FROM)
        offer_ops(search, walk, verdicts, KIND_UNCOVERED, has & had & (OP(READ) | OP(WRITE)));
    return search->group_count <= COMPARISON_MAX_CHANGES;
}

static bool has_wider_group(const struct search *search, struct cause cause, enum example_rank rank)
{
    const unsigned own = cause.ops;

    for (unsigned ops = (own + 1) | own; ops < 1U << EXPLAIN_OPS; ops = (ops + 1) | own) {
        cause.ops = without_implied(ops);

        const uint32_t index = intern_find(&search->causes, WORDS_OF(cause));

        if (cause.ops != own && index != INTERN_ABSENT &&
            search->groups[index].example.rank >= rank)
            return true;
    }
    return false;
}

/* For each label, the operations that some group already shows it to refuse or to grant. */
struct shown {
    unsigned *refused, *granted;
};

/* Whether another group tells of the same change to the same rule. */
static bool is_echo(const struct group *group, const struct shown *shown)
{
    const struct cause *cause = &group->cause;

    /* A ** glob also matches beneath each program that is listed. */
    if (group->example.rank == EXAMPLE_IN_FILE)
        return (group->stricter->written && shown->refused[cause->refuser]) ||
               (cause->granter != BUILT_IN && shown->granted[cause->granter]);
    /* A rule keeps its parents, or its own name, from becoming links. */
    if (cause->ops == OP(SYMLINK))
        return shown->refused[cause->refuser] ||
               (cause->granter != BUILT_IN && shown->granted[cause->granter] & OP(WRITE) &&
                has_reason(group->stricter, "filesystem.read_write"));
    /* Unblocking a name everywhere also unblocks it in /usr, where there is no such file. */
    return cause->granter == BUILT_IN && cause->kind != KIND_UNCOVERED &&
           group->stricter->written && group->example.rank < EXAMPLE_EXISTS &&
           shown->refused[cause->refuser] &&
           !(cause->ops & ~OP(MAP) & ~shown->refused[cause->refuser]);
}

static void report(struct comparison *comparison, const struct group *group)
{
    static const char *const remarks[] = {
        [KIND_HOST] = NULL,
        [KIND_PRIVATE] = "in a private directory",
        [KIND_UNCOVERED] = "the host's own, and not a private stand-in",
    };
    const bool is_socket = group->cause.ops == OP(CONNECT);
    const bool is_real = group->example.rank > EXAMPLE_NOT_REAL;
    struct diff_change change = {
        .area = is_socket ? DIFF_NETWORK : DIFF_FILES,
        .example =
            arena_printf(comparison->arena, "%s%s", is_socket ? "unix:" : "", group->example.path),
        .remark = is_real ? remarks[group->cause.kind] : "wherever no link is on that path",
        .ops = is_real && group->cause.kind != KIND_UNCOVERED ? group->cause.ops : 0,
        .stricter = *group->stricter,
        .looser = *group->looser,
    };

    for (enum explain_op op = 0; op < EXPLAIN_OPS; op++)
        if (group->cause.ops & 1U << op)
            change.what = change.what ? arena_printf(comparison->arena, "%s, %s", change.what,
                                                     explain_op_names[op])
                                      : explain_op_names[op];
    if (is_socket)
        comparison_is_first(comparison, DIFF_NETWORK, 0, group->cause.refuser,
                            group->cause.granter);
    comparison_add(comparison, change);
}

int paths_compare(struct comparison *comparison, struct error *err)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const struct compiled_policy *from = comparison->from->compiled, *to = comparison->to->compiled;
    struct search search = {
        comparison,
        { { from->table, to->table }, "path rules", .visit = visit, .context = &search },
        .causes.arena = &scratch,
    };
    const struct shown shown = { arena_alloc(&scratch, from->label_count * sizeof(unsigned)),
                                 arena_alloc(&scratch, to->label_count * sizeof(unsigned)) };

    if (build_keys(&scratch, comparison, &search.product.tables[PRODUCT_KEYS], err) < 0 ||
        product_walk(&search.product, err) < 0)
        return error_result(err);
    for (size_t i = 0; i < search.group_count; i++) {
        const struct cause *cause = &search.groups[i].cause;

        if (cause->granter != BUILT_IN && cause->ops != OP(SYMLINK) &&
            search.groups[i].example.rank != EXAMPLE_IN_FILE) {
            shown.refused[cause->refuser] |= cause->ops;
            shown.granted[cause->granter] |= cause->ops;
        }
    }
    for (size_t i = 0; i < search.group_count; i++)
        if (!has_wider_group(&search, search.groups[i].cause, search.groups[i].example.rank) &&
            !is_echo(&search.groups[i], &shown))
            report(comparison, &search.groups[i]);
    return 0;
}
