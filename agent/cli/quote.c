/* agent/cli/quote.c: spell a sandbox's text so that a policy file takes it for just that text. */
#include "agent/cli/quote.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

#include "base/arena.h"
#include "base/path.h"
#include "base/text.h"

static bool is_unprintable(utf8proc_int32_t character)
{
    const utf8proc_category_t category = utf8proc_category(character);

    return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
           category == UTF8PROC_CATEGORY_CN || category == UTF8PROC_CATEGORY_ZL ||
           category == UTF8PROC_CATEGORY_ZP;
}

/* The loader takes these for slips of the hand, unless a backslash says that they are meant. */
static bool looks_like_a_slip(utf8proc_int32_t character, char next)
{
    const bool is_last = next == '\0';
    const utf8proc_category_t category = utf8proc_category(character);

    if (is_unprintable(character) || (category == UTF8PROC_CATEGORY_ZS && character != ' '))
        return true;
    if (character <= '~' && strchr(", :;", character) && (is_last || strchr(" /~", next)))
        return true;
    if (character <= '~')
        return is_last && strchr("\"'`", character);
    return is_last && category >= UTF8PROC_CATEGORY_PS && category <= UTF8PROC_CATEGORY_PF;
}

static size_t next_character(const char *text, utf8proc_int32_t *out)
{
    return (size_t)utf8proc_iterate((const utf8proc_uint8_t *)text, -1, out);
}

static size_t shared_length(const char *path, const char *tree)
{
    return tree && tree[0] == '/' && tree[1] && path_is_within(path, tree) ? strlen(tree) : 0;
}

char *quote_rule(struct arena *arena, const char *home, const char *workspace, const char *path)
{
    const size_t in_home = shared_length(path, home), in_workspace = shared_length(path, workspace);
    const char *prefix = in_workspace > in_home ? "$WORKSPACE" : in_home ? "~" : "";
    const char *text =
        text_to_utf8(arena, path + (in_workspace > in_home ? in_workspace : in_home));
    char *rule = arena_alloc(arena, strlen(prefix) + strlen(text) * 2 + 1);
    char *out = stpcpy(rule, prefix);

    for (size_t length; *text; text += length) {
        utf8proc_int32_t character;

        length = next_character(text, &character);
        if (strchr("*?[]{}\\$", *text) || looks_like_a_slip(character, text[length]))
            *out++ = '\\';
        out = mempcpy(out, text, length);
    }
    return rule;
}

char *quote_yaml(struct arena *arena, const char *bytes)
{
    const size_t widest = sizeof("\\U00000000");
    const char *text = text_to_utf8(arena, bytes);
    char *quoted = arena_alloc(arena, (strlen(text) + 1) * widest);
    char *out = stpcpy(quoted, "\"");

    for (size_t length; *text; text += length) {
        utf8proc_int32_t character;

        length = next_character(text, &character);
        if (*text == '"' || *text == '\\')
            *out++ = '\\';
        if (is_unprintable(character))
            out += snprintf(out, widest, character > UINT16_MAX ? "\\U%08x" : "\\u%04x", character);
        else
            out = mempcpy(out, text, length);
    }
    *out = '"';
    return quoted;
}
