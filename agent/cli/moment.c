/* agent/cli/moment.c: read a time from the command line.
 *
 * strptime() takes 2025-3-1 and February 31, and has no fractions. */
#include "agent/cli/moment.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/quantity.h"

#define AGO " ago"

enum {
    DECIMAL = 10,
    MINUTE_S = 60,
    HOUR_MINUTES = 60,
    DAY_HOURS = 24,
    TM_YEAR_ZERO = 1900,
    FIRST_YEAR = 1970,
    LAST_YEAR = 2500, /* nanoseconds fill 64 bits in 2554 */
};

struct spelling {
    struct tm parts;
    uint64_t fraction_ns, unit_ns; /* a date has no unit, since days differ in length */
    bool has_offset;
    int offset_s;
};

static bool take(const char **at, const char *any_of)
{
    const bool found = **at && strchr(any_of, **at);

    *at += found;
    return found;
}

static bool take_digits(const char **at, int count, int *out)
{
    for (*out = 0; count > 0 && isdigit((unsigned char)**at); count--)
        *out = *out * DECIMAL + *(*at)++ - '0';
    return count == 0;
}

static bool take_date(const char **at, struct tm *out)
{
    const bool is_date = take_digits(at, 4, &out->tm_year) && take(at, "-") &&
                         take_digits(at, 2, &out->tm_mon) && take(at, "-") &&
                         take_digits(at, 2, &out->tm_mday);

    out->tm_year -= TM_YEAR_ZERO;
    out->tm_mon--;
    return is_date;
}

static bool take_clock(const char **at, struct spelling *out)
{
    if (!take_digits(at, 2, &out->parts.tm_hour) || !take(at, ":") ||
        !take_digits(at, 2, &out->parts.tm_min))
        return false;
    out->unit_ns = (uint64_t)MINUTE_S * CLOCK_NS_PER_S;
    if (!take(at, ":"))
        return true;
    out->unit_ns = CLOCK_NS_PER_S;
    if (!take_digits(at, 2, &out->parts.tm_sec))
        return false;
    if (!take(at, "."))
        return true;
    for (int digit; take_digits(at, 1, &digit);)
        if (out->unit_ns > 1)
            out->fraction_ns += (uint64_t)digit * (out->unit_ns /= DECIMAL);
    return out->unit_ns < CLOCK_NS_PER_S;
}

static bool take_offset(const char **at, struct spelling *out)
{
    const int sign = **at == '-' ? -1 : 1;
    int hours = 0, minutes = 0;

    out->has_offset = **at != '\0';
    if (!out->has_offset || take(at, "Zz"))
        return true;
    if (!take(at, "+-") || !take_digits(at, 2, &hours))
        return false;
    take(at, ":");
    if (!take_digits(at, 2, &minutes))
        return false;
    out->offset_s = sign * (hours * HOUR_MINUTES + minutes) * MINUTE_S;
    return hours < DAY_HOURS && minutes < HOUR_MINUTES;
}

static bool is_same_clock(const struct tm *a, const struct tm *b)
{
    return a->tm_mon == b->tm_mon && a->tm_mday == b->tm_mday && a->tm_hour == b->tm_hour &&
           a->tm_min == b->tm_min && a->tm_sec == b->tm_sec;
}

static uint64_t to_ns(time_t seconds)
{
    return seconds < 0 ? 0 : (uint64_t)seconds * CLOCK_NS_PER_S;
}

static int place(const char *text, const struct spelling *spelt, struct moment *out,
                 struct error *err)
{
    const int year = spelt->parts.tm_year + TM_YEAR_ZERO;
    struct tm utc = spelt->parts, local = spelt->parts, next_day = spelt->parts;
    const time_t seconds = timegm(&utc) - spelt->offset_s;

    if (!is_same_clock(&utc, &spelt->parts))
        return error_set(err, EINVAL, "'%.80s' is not in the calendar; the order is YYYY-MM-DD",
                         text);
    if (year < FIRST_YEAR || year > LAST_YEAR)
        return error_set(err, ERANGE, "'%.80s' is outside the years %d to %d", text, FIRST_YEAR,
                         LAST_YEAR);

    const uint64_t start_ns =
        to_ns(spelt->has_offset ? seconds : mktime(&local)) + spelt->fraction_ns;

    if (spelt->unit_ns && !is_same_clock(&local, &spelt->parts))
        return error_set(err, EINVAL, "the clocks here skipped '%.80s'; add an offset, such as Z",
                         text);
    next_day.tm_mday++;
    *out = (struct moment){ start_ns,
                            spelt->unit_ns ? start_ns + spelt->unit_ns : to_ns(mktime(&next_day)) };
    return 0;
}

/* It needs a unit, or 2025 would be some minutes ago. */
static bool read_duration(const char *text, uint64_t *out_ms)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *ago = strstr(text, AGO);
    const size_t length = ago && strcmp(ago, AGO) == 0 ? (size_t)(ago - text) : strlen(text);
    struct error unheard;

    *out_ms = 0;
    return strcmp(text, "now") == 0 ||
           (length > 0 && isalpha((unsigned char)text[length - 1]) &&
            quantity_parse_duration(arena_strndup(&arena, text, length), out_ms, &unheard) == 0);
}

int moment_parse(const char *text, uint64_t now_ns, struct moment *out, struct error *err)
{
    struct spelling spelt = { .parts.tm_isdst = -1 };
    const char *at = text;
    uint64_t ago_ms;

    if (take_date(&at, &spelt.parts) &&
        (!*at || (take(&at, "Tt ") && take_clock(&at, &spelt) && take_offset(&at, &spelt) && !*at)))
        return place(text, &spelt, out, err);
    if (!read_duration(text, &ago_ms))
        return error_set(err, EINVAL,
                         "'%.80s' is not a time; write it as 10m or 2d (ago), 2025-03-01, "
                         "'2025-03-01 09:30' or 2025-03-01T09:30:00+01:00",
                         text);
    out->start_ns = ago_ms * CLOCK_NS_PER_MS < now_ns ? now_ns - ago_ms * CLOCK_NS_PER_MS : 0;
    out->end_ns = out->start_ns + 1;
    return 0;
}
