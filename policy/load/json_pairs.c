/* policy/load/json_pairs.c: respell the one escape of JSON's that YAML lacks. */
#include "policy/load/json_pairs.h"

#include <cjson/cJSON.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

enum { HIGH_HALF = 0xd800, LOW_HALF = 0xdc00, HALF_BITS = 10, HALF_LENGTH = 6 };

/* Where the JSON value that starts the text ends; `bytes` if there is none. */
static const char *find_json_end(const char *bytes, size_t size)
{
    const char *end = bytes;
    cJSON *parsed = cJSON_ParseWithLengthOpts(bytes, size, &end, 0);

    end = parsed ? end : bytes;
    cJSON_Delete(parsed);
    return end;
}

/* The bits that the escape at `at` holds, if it is the half that starts at `first`; else -1. */
static long read_half(const char *at, const char *end, long first)
{
    char digits[5] = "";

    if (end - at < HALF_LENGTH || at[0] != '\\' || at[1] != 'u')
        return -1;

    const long bits = strtol(memcpy(digits, at + 2, 4), NULL, 16) - first;
    return bits >= 0 && bits < 1 << HALF_BITS ? bits : -1;
}

const char *json_pairs_join(struct arena *arena, const char *bytes, size_t *size)
{
    if (!memmem(bytes, *size, "\\ud", 3) && !memmem(bytes, *size, "\\uD", 3))
        return bytes;

    /* Only in JSON is every backslash an escape. */
    const char *at = bytes, *end = find_json_end(bytes, *size);
    char *joined = arena_alloc(arena, *size + 1), *to = joined;

    if (end == bytes)
        return bytes;
    while (at < end) {
        const long high = read_half(at, end, HIGH_HALF);
        const long low = high < 0 ? -1 : read_half(at + HALF_LENGTH, end, LOW_HALF);
        const size_t length = low >= 0 ? 2 * HALF_LENGTH : *at == '\\' && at + 1 < end ? 2 : 1;

        if (low >= 0)
            to += snprintf(to, length, "\\U%08x", 0x10000U + (unsigned)(high << HALF_BITS | low));
        else
            to = mempcpy(to, at, length);
        at += length;
    }
    to = mempcpy(to, at, (size_t)(bytes + *size - at));
    *size = (size_t)(to - joined);
    return joined;
}
