/* agent/cli/learn/learnt.c: a policy that is being learnt, and its text. */
#include "agent/cli/learn/learnt.h"

#include <ctype.h>
#include <string.h>

#include "agent/cli/quote.h"
#include "base/arena.h"
#include "base/scope.h"
#include "base/text.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./~$+-:"

enum { WIDTH = 100 };

static const struct key_row {
    const char *section, *name;
} keys[LEARNT_KEYS] = {
    [LEARNT_EXTENDS] = { "", "extends" },
    [LEARNT_READ_WRITE] = { "filesystem", "read_write" },
    [LEARNT_READ_ONLY] = { "filesystem", "read_only" },
    [LEARNT_PRIVATE] = { "filesystem", "private" },
    [LEARNT_PROGRAMS] = { "exec", "allow" },
    [LEARNT_LIBRARIES] = { "exec", "libraries" },
    [LEARNT_CONNECT] = { "network", "allow" },
    [LEARNT_LISTEN] = { "network", "listen" },
};

/* Some reader of YAML takes each of these for something other than text. */
static const char *const yaml_words[] = { "~",  "null", "true", "false", "yes",
                                          "no", "on",   "off",  "y",     "n" };

void learnt_add(struct arena *arena, struct learnt *learnt, enum learnt_key key, const char *text,
                const char *comment)
{
    struct learnt_list *list = &learnt->lists[key];

    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].text, text) == 0)
            return;
    if (list->count < LEARNT_MAX_ENTRIES)
        ARENA_APPEND(arena, list->items, list->count, (struct learnt_entry){ text, comment });
}

const char *learnt_scalar(struct arena *arena, const char *text)
{
    bool is_plain = text[0] && !strchr("-+:", text[0]) && !text[strspn(text, PLAIN)] &&
                    text[strlen(text) - 1] != ':';

    for (size_t i = 0; i < COUNT_OF(yaml_words); i++)
        is_plain = is_plain && strcasecmp(text, yaml_words[i]) != 0;
    return is_plain ? text : quote_yaml(arena, text);
}

static void put_block(struct arena *arena, FILE *out, const struct learnt_list *list, int indent)
{
    fputc('\n', out);
    for (const struct learnt_entry *entry = list->items; entry < list->items + list->count; entry++)
        fprintf(out, "%*s- %s%s%s\n", indent, "", learnt_scalar(arena, entry->text),
                entry->comment ? " # " : "", entry->comment ?: "");
}

/* A comment ends its line. */
static void put_flow(struct arena *arena, FILE *out, const struct learnt_list *list, int column)
{
    const int indent = column + fprintf(out, " [");

    column = indent;
    for (size_t i = 0; i < list->count; i++) {
        const char *item = learnt_scalar(arena, list->items[i].text);
        const char *comment = list->items[i].comment;

        if (i > 0 && (comment || column + strlen(item) + strlen(" ,") > WIDTH))
            column = fprintf(out, "\n%*s", indent, "") - 1;
        else if (i > 0)
            column += fprintf(out, " ");
        column += fprintf(out, "%s%c", item, i + 1 < list->count ? ',' : ']');
        if (comment)
            column = WIDTH + fprintf(out, " # %s", comment);
    }
    fputs(list->count ? "\n" : "]\n", out);
}

/* A line for each entry is easiest to review and to edit, until there are many. */
static bool suits_block(enum learnt_key key, const struct learnt_list *list)
{
    enum { MAX_BLOCK = 6 };

    return key != LEARNT_EXTENDS && key != LEARNT_PROGRAMS && list->count > 1 &&
           list->count <= MAX_BLOCK;
}

/* Even an empty list says something there: no default workspace, and no other program. */
static bool is_written(const struct learnt *learnt, enum learnt_key key)
{
    if (key == LEARNT_READ_WRITE && learnt->lists[LEARNT_READ_ONLY].count == 0)
        return true;
    return learnt->lists[key].count > 0 || (key == LEARNT_PROGRAMS && learnt->lists_programs);
}

char *learnt_text(struct arena *arena, const struct learnt *learnt)
{
    SCOPED(scope_free) char *text = NULL;
    size_t size = 0;
    FILE *out = memory_or_abort(open_memstream(&text, &size));
    const char *section = "";

    for (size_t i = 0; i < learnt->heading.count; i++)
        fprintf(out, "# %s\n", learnt->heading.items[i]);
    if (learnt->overrides_mode)
        fputs("mode: enforce\n", out);
    for (enum learnt_key key = 0; key < LEARNT_KEYS; key++) {
        if (!is_written(learnt, key))
            continue;
        if (strcmp(section, keys[key].section) != 0)
            fprintf(out, "\n%s:\n", section = keys[key].section);

        const int indent = section[0] ? 2 : 0;
        const int column = fprintf(out, "%*s%s:", indent, "", keys[key].name);

        if (suits_block(key, &learnt->lists[key]))
            put_block(arena, out, &learnt->lists[key], indent + 2);
        else
            put_flow(arena, out, &learnt->lists[key], column);
    }
    fclose(out);
    return arena_strdup(arena, text);
}
