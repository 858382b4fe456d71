/* policy/diff/wordlist.c: compare lists of names with wildcards, by making a table of each.
 *
 * A name's key is KEY_START and then the name, with SLASH in place of each '/', which is nothing
 * special in a name. */
#include "policy/diff/wordlist.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/diff/product.h"

#define KEY_START "n"
#define SLASH '\1'

struct search {
    struct comparison *comparison;
    const struct wordlist *from, *to;
    struct diff_change change;
    struct product product;
};

void wordlist_add(struct arena *arena, struct wordlist *list, const char *pattern, bool denies,
                  struct compile_label label)
{
    ARENA_APPEND(arena, list->items, list->count,
                 (struct wordlist_entry){ pattern, denies, label });
}

/* The length of the set that starts at `open`, or 0 if the bracket is only a bracket. */
static size_t measure_set(const char *open)
{
    const char *first = open + 1 + (open[1] == '!' || open[1] == '^');

    for (const char *at = first; *at; at++) {
        const char *class_end = at[0] == '[' && at[1] == ':' ? strstr(at + 2, ":]") : NULL;

        if (*at == ']' && at > first)
            return (size_t)(at + 1 - open);
        at = class_end ? class_end + 1 : at + (at[0] == '\\' && at[1]);
    }
    return 0;
}

/* Asking fnmatch() about each character leaves its ranges and classes to it. Returns false if the
 * set matches nothing. */
static bool put_set(FILE *out, const char *set)
{
    const bool is_negated = set[1] == '!' || set[1] == '^';
    char members[2 * SCHAR_MAX + 1] = "", *end = members;

    for (int byte = SLASH + 1; byte <= SCHAR_MAX; byte++) {
        if ((fnmatch(set, (const char[]){ (char)byte, 0 }, 0) == 0) != is_negated) {
            *end++ = '\\';
            *end++ = (char)(byte == '/' ? SLASH : byte);
        }
    }
    if (members[0])
        fprintf(out, "[%s%s]", is_negated ? "!" : "", members);
    else
        fputc('?', out);
    return members[0] || is_negated;
}

/* Leaves `*out` NULL if the pattern matches no name. */
static int translate(struct arena *arena, const char *pattern, const char **out, struct error *err)
{
    SCOPED(scope_free) char *text = NULL;
    size_t size = 0;
    SCOPED(scope_fclose) FILE *stream = memory_or_abort(open_memstream(&text, &size));

    for (const char *at = pattern; *at; at++) {
        const size_t set_length = *at == '[' ? measure_set(at) : 0;
        const char *set = set_length > 0 ? arena_strndup(arena, at, set_length) : NULL;

        if (set && !text_is_ascii(set))
            return error_set(err, EINVAL,
                             "cannot compare '%.80s', since [...] holds a character that is not "
                             "ASCII; give each name an entry of its own",
                             pattern);
        if (set) {
            if (!put_set(stream, set))
                return 0;
            at += set_length - 1;
        } else if (*at == '*' || *at == '?') {
            if (at[0] != '*' || at[1] != '*')
                fputc(*at, stream);
        } else {
            if (*at == '\\' && !*++at)
                return 0;
            fprintf(stream, "\\%c", *at == '/' ? SLASH : *at);
        }
    }
    *out =
        arena_printf(arena, KEY_START "%s", (char *)memory_or_abort(fflush(stream) ? NULL : text));
    return 0;
}

/* An entry's label is one more than its index. */
static int build_table(struct arena *arena, const struct wordlist *list, struct table *out,
                       struct error *err)
{
    struct rule_layer layer = { 0 };

    for (size_t i = 0; i < list->count; i++) {
        const char *pattern = NULL;

        if (translate(arena, list->items[i].pattern, &pattern, err) < 0)
            return error_result(err);
        if (pattern)
            product_add_rule(arena, &layer, list->items[i].denies ? RULE_NET_DENY : RULE_NET_ALLOW,
                             pattern, (uint32_t)i + 1);
    }
    return product_build(arena, &layer, out, err);
}

static bool is_all_ascii(const struct wordlist *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (!text_is_ascii(list->items[i].pattern))
            return false;
    return true;
}

/* To ASCII patterns, any other byte is like some ASCII character, so it need not be tried. */
static int build_keys(struct arena *arena, bool is_plain, struct table *out, struct error *err)
{
    struct rule_layer layer = { 0 };

    product_add_rule(arena, &layer, RULE_NET_ALLOW, KEY_START "?*", 1);
    product_add_rule(arena, &layer, RULE_NET_DENY, KEY_START "*/*", 1);
    if (is_plain)
        product_add_rule(arena, &layer, RULE_NET_DENY, KEY_START "*[!\1-\177]*", 1);
    return product_build(arena, &layer, out, err);
}

/* The shortest match of AWS_* is AWS_, and that of a lone star is x. */
static const char *example_of(const struct search *search, const char *key)
{
    struct arena *arena = search->comparison->arena;
    const char *filler = search->change.area == DIFF_ENVIRONMENT ? "EXAMPLE" : "example";
    const char *name = key + strlen(KEY_START);
    const bool is_made_up = strcmp(name, "x") == 0;
    char *longer = arena_printf(arena, KEY_START "%s%s%s", strchr("_-.", name[0]) ? filler : "",
                                is_made_up ? filler : name,
                                strchr("_-.\1", strchr(name, '\0')[-1]) ? filler : "");
    char *example =
        product_is_alike(&search->product, key, longer) ? longer : arena_strdup(arena, key);

    for (char *slash = example; (slash = strchr(slash, SLASH));)
        *slash = '/';
    return example + strlen(KEY_START);
}

static bool visit(void *context, const struct product_walk *walk,
                  const struct product_verdicts *verdicts)
{
    struct search *search = context;
    struct comparison *comparison = search->comparison;
    const uint32_t refuser = verdicts->of[PRODUCT_FROM].rule[TABLE_NET];
    const uint32_t granter = verdicts->of[PRODUCT_TO].rule[TABLE_NET];
    struct diff_change change = search->change;

    if (table_allows(&verdicts->of[PRODUCT_FROM], TABLE_NET) ||
        !table_allows(&verdicts->of[PRODUCT_TO], TABLE_NET) ||
        !comparison_is_first(comparison, change.area, 0, refuser, granter))
        return true;
    change.example = example_of(search, product_key(comparison->arena, walk));
    change.stricter = refuser ? search->from->items[refuser - 1].label
                              : (struct compile_label){ .rule = "default" };
    change.looser = search->to->items[granter - 1].label;
    comparison_add(comparison, change);
    return comparison->changes.count <= COMPARISON_MAX_CHANGES;
}

static int compare_entries(const void *left_item, const void *right_item)
{
    const struct wordlist_entry *left = left_item, *right = right_item;

    return left->denies - right->denies ?: strcmp(left->pattern, right->pattern);
}

/* Whether each of the allows, or of the denies, among `some` is also among `all`. */
static bool are_among(struct arena *arena, const struct wordlist *some, const struct wordlist *all,
                      bool denies)
{
    struct wordlist_entry *sorted = arena_alloc(arena, (all->count + 1) * sizeof(*sorted));

    for (size_t i = 0; i < all->count; i++)
        sorted[i] = all->items[i];
    qsort(sorted, all->count, sizeof(*sorted), compare_entries);
    for (size_t i = 0; i < some->count; i++)
        if (some->items[i].denies == denies &&
            !bsearch(&some->items[i], sorted, all->count, sizeof(*sorted), compare_entries))
            return false;
    return true;
}

int wordlist_compare(struct comparison *comparison, const struct wordlist *from,
                     const struct wordlist *to, struct diff_change change, struct error *err)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    struct search search = {
        comparison, from, to, change, { .subject = "names", .visit = visit, .context = &search },
    };
    struct table *tables = search.product.tables;

    if (are_among(&scratch, to, from, false) && are_among(&scratch, from, to, true))
        return 0;
    if (build_table(&scratch, from, &tables[PRODUCT_FROM], err) < 0 ||
        build_table(&scratch, to, &tables[PRODUCT_TO], err) < 0 ||
        build_keys(&scratch, is_all_ascii(from) && is_all_ascii(to), &tables[PRODUCT_KEYS], err) <
            0)
        return error_result(err);
    return product_walk(&search.product, err);
}
