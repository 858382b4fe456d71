/* policy/load/spelling.c: catch slips that would leave a rule matching nothing. */
#include "policy/load/spelling.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <utf8proc.h>

#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"

static bool is_invisible(utf8proc_int32_t character)
{
    if (character >= ' ' && character <= '~')
        return false;

    const utf8proc_property_t *property = utf8proc_get_property(character);
    return property->category == UTF8PROC_CATEGORY_CC ||
           property->category == UTF8PROC_CATEGORY_CF ||
           property->category == UTF8PROC_CATEGORY_ZS ||
           property->category == UTF8PROC_CATEGORY_ZL || property->category == UTF8PROC_CATEGORY_ZP;
}

static bool is_quote(utf8proc_int32_t character)
{
    enum { LOW_DOUBLE_QUOTE = 0x201e };

    if (character <= '~')
        return character == '"' || character == '\'' || character == '`';
    return utf8proc_category(character) == UTF8PROC_CATEGORY_PI ||
           utf8proc_category(character) == UTF8PROC_CATEGORY_PF || character == LOW_DOUBLE_QUOTE;
}

static int check_character(const char *text, utf8proc_int32_t character, bool at_edge,
                           struct error *err)
{
    if (character == '\n')
        return error_set(err, EINVAL, "'%.200s' holds a line break; write a list, one entry a dash",
                         text);
    if (is_invisible(character))
        return error_set(err, EINVAL, "'%.200s' holds the invisible character U+%04X; remove it",
                         text, (unsigned)character);
    if (at_edge && character == ' ')
        return error_set(err, EINVAL, "'%.200s' starts or ends with a space; remove it", text);
    if (at_edge && is_quote(character))
        return error_set(err, EINVAL,
                         "%.200s has a %s quote that YAML takes as part of the text; put one pair "
                         "of straight quotes (\") round the entry",
                         text, character > '~' ? "curly" : "stray");
    return 0;
}

int spelling_check(const char *text, struct error *err)
{
    const char *end = strchr(text, '\0');
    bool is_escaped = false;

    for (const char *at = text; at < end;) {
        utf8proc_int32_t character;
        const utf8proc_ssize_t length =
            utf8proc_iterate((const utf8proc_uint8_t *)at, end - at, &character);

        if (length <= 0)
            return error_set(err, EINVAL, "'%.200s' is not UTF-8 text; retype it", text);
        if (!is_escaped && check_character(text, character, at == text || at + length == end, err))
            return error_result(err);
        is_escaped = !is_escaped && character == '\\';
        at += length;
    }
    return 0;
}

static bool parts_two_paths(const char *at)
{
    static const char *const joints[] = { ", ",  ",/",  ",~/", ",$",  ",**/", " /", " ~/", " $",
                                          " **", " *.", ":/",  ":~/", ":$",   ";/", "; " };

    if (!strchr(", :;", *at))
        return false;
    for (size_t i = 0; i < COUNT_OF(joints); i++)
        if (text_starts_with(at, joints[i]))
            return true;
    return strcmp(at, ",") == 0;
}

int spelling_check_path(const char *text, struct error *err)
{
    if (spelling_check(text, err) < 0)
        return error_result(err);
    if (text[0] == '!')
        return error_set(err, EINVAL,
                         "'%.200s': a leading ! does not negate a rule; in blocked, write {path: "
                         "..., except: [...]}, or write ./! for a name that starts so",
                         text);
    for (const char *at = text; *at; at++) {
        if (parts_two_paths(at))
            return error_set(err, EINVAL,
                             "'%.200s' looks like a list in one entry; write [a, b], or {a,b} with "
                             "no space, or put a backslash before a '%c' that is part of a name",
                             text, *at);
        if (*at != '\\')
            continue;
        at++;
        if (*at == '\0' || *at == '.' || *at == '/' || isalnum((unsigned char)*at))
            return error_set(err, EINVAL,
                             "'%.200s' has a backslash that escapes nothing; part directories with "
                             "/, and write \\\\ for a backslash in a name",
                             text);
    }
    return 0;
}

int spelling_check_program(const char *text, struct error *err)
{
    int braces = 0;

    for (const char *at = text; *at; at++) {
        braces += (*at == '{') - (*at == '}');
        if (*at == '\\' && at[1])
            at++;
        else if (*at == ' ' || (*at == ',' && braces == 0))
            return error_set(err, EINVAL,
                             "'%.200s' is not one program's name; list each program by itself, "
                             "with no arguments: [git, make]",
                             text);
    }
    return 0;
}
