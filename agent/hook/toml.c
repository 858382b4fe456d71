/* agent/hook/toml.c: pick a setting out of an engine's TOML. */
#include "agent/hook/toml.h"

#include <string.h>

#include "base/arena.h"
#include "base/text.h"

#define BLANK " \t"

static const char *value_of(const char *line, const char *key)
{
    line += strspn(line, BLANK);
    if (!text_starts_with(line, key))
        return NULL;
    line += strlen(key);
    line += strspn(line, BLANK);
    return line[0] == '=' ? line + 1 + strspn(line + 1, BLANK) : NULL;
}

static const char *read_strings(struct arena *arena, const char *at, struct toml_strings *out)
{
    const char last = at[0] == '[' ? ']' : '\n';

    *out = (struct toml_strings){ 0 };
    while (*at && *at != last) {
        if (*at == '"' || *at == '\'') {
            const char *end = strchrnul(at + 1, *at);

            ARENA_APPEND(arena, out->items, out->count,
                         arena_strndup(arena, at + 1, (size_t)(end - at - 1)));
            at = end + (*end != '\0');
        } else {
            at = *at == '#' ? strchrnul(at, '\n') : at + 1;
        }
    }
    return at;
}

bool toml_next(struct arena *arena, const char **rest, const char *key, struct toml_strings *out)
{
    for (const char *line = *rest; *line; line += strspn(line, "\n")) {
        const char *value = value_of(line, key);

        if (value) {
            *rest = read_strings(arena, value, out);
            return true;
        }
        line = strchrnul(line, '\n');
    }
    return false;
}
