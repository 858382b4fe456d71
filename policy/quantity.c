/* policy/quantity.c: read durations, sizes and counts. */
#include "policy/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "base/error.h"

enum {
    SECOND_MS = 1000,
    MINUTE_MS = 60 * SECOND_MS,
    HOUR_MS = 60 * MINUTE_MS,
    DAY_MS = 24 * HOUR_MS,
    MAX_DAYS = 3650,

    MIN_MEMORY_BYTES = 1 << 20,
    MAX_MEMORY_TIB = 1024,

    MILLI = 1000,
    MIN_CPU_MILLI = 10, /* the kernel's shortest quota, 1 ms, in each 100 ms */
    MAX_CORES = 8192,

    MAX_PIDS = 1 << 22, /* the kernel's own limit */
};

/* A table of units ends with a row that has no names. */
struct unit {
    const char *names; /* each between spaces; two spaces in a row stand for no unit */
    uint64_t size;
};

static const struct unit time_units[] = {
    { " ms msec ", 1 },
    { "  s sec secs second seconds ", SECOND_MS },
    { " m min mins minute minutes ", MINUTE_MS },
    { " h hr hrs hour hours ", HOUR_MS },
    { " d day days ", DAY_MS },
    { 0 },
};

static const struct unit memory_units[] = {
    { "  b ", 1 },
    { " k kb ki kib ", 1ULL << 10 },
    { " m mb mi mib ", 1ULL << 20 },
    { " g gb gi gib ", 1ULL << 30 },
    { " t tb ti tib ", 1ULL << 40 },
    { 0 },
};

static const struct unit cpu_units[] = { { "  ", MILLI }, { " m ", 1 }, { 0 } };

/* A number and its unit. */
struct term {
    double amount; /* in the table's smallest unit */
    uint64_t unit_size;
    bool is_bare;
};

/* strtod() would also take signs, exponents, hexadecimal, "inf" and the locale's comma. */
static bool take_number(const char **at, double *out)
{
    const char *text = *at;
    double value = 0, scale = 1;

    for (; isdigit((unsigned char)*text); text++)
        value = value * 10 + (*text - '0');
    if (text[0] == '.' && isdigit((unsigned char)text[1])) {
        for (text++; isdigit((unsigned char)*text); text++) {
            scale /= 10;
            value += (*text - '0') * scale;
        }
    }
    if (text == *at)
        return false;
    *at = text + strspn(text, " ");
    *out = value;
    return true;
}

static const struct unit *find_unit(const struct unit *units, const char *name, size_t length)
{
    for (; units->names; units++)
        for (const char *space = units->names; space[1]; space = strchr(space + 1, ' '))
            if (strncasecmp(space + 1, name, length) == 0 && space[length + 1] == ' ')
                return units;
    return NULL;
}

static bool take_term(const char **at, const struct unit *units, struct term *out)
{
    double number = 0;
    size_t length = 0;

    if (!take_number(at, &number))
        return false;
    while (isalpha((unsigned char)(*at)[length]))
        length++;

    const struct unit *unit = find_unit(units, *at, length);
    if (!unit)
        return false;
    *at += length + strspn(*at + length, " ");
    *out = (struct term){ number * (double)unit->size, unit->size, length == 0 };
    return true;
}

static bool read_one_term(const char *text, const struct unit *units, struct term *out)
{
    return take_term(&text, units, out) && *text == '\0';
}

/* Each unit is smaller than the one before. "1h30" is refused: it could mean minutes or seconds. */
static bool read_time_terms(const char *text, double *out_ms)
{
    struct term term = { 0 };
    uint64_t previous = UINT64_MAX;

    do {
        if (!take_term(&text, time_units, &term) || term.unit_size >= previous ||
            (term.is_bare && (previous != UINT64_MAX || *text)))
            return false;
        previous = term.unit_size;
        *out_ms += term.amount;
    } while (*text);
    return true;
}

static uint64_t nearest_whole(double amount)
{
    return (uint64_t)(amount * 2 + 1) / 2;
}

int quantity_parse_duration(const char *text, uint64_t *out_ms, struct error *err)
{
    double total_ms = 0;

    if (!read_time_terms(text, &total_ms))
        return error_set(err, EINVAL,
                         "'%.80s' is not a duration; write it as 90 (seconds), 500ms, 1.5m or "
                         "1h30m",
                         text);
    if (total_ms < 1 || total_ms > (double)MAX_DAYS * DAY_MS)
        return error_set(err, EINVAL,
                         "'%.80s' is outside the range 1ms to %dd; for no limit, leave it out",
                         text, MAX_DAYS);
    *out_ms = nearest_whole(total_ms);
    return 0;
}

int quantity_parse_memory(const char *text, uint64_t *out_bytes, struct error *err)
{
    struct term term = { 0 };

    if (!read_one_term(text, memory_units, &term))
        return error_set(err, EINVAL, "'%.80s' is not a size; write it as 512m or 1.5g", text);
    if (term.is_bare && term.amount > 0 && term.amount < MIN_MEMORY_BYTES)
        return error_set(err, EINVAL,
                         "a bare %.80s is bytes, too few to run anything; add a unit, as in %.80sm "
                         "or %.80sg",
                         text, text, text);
    if (term.amount < MIN_MEMORY_BYTES || term.amount > (double)((uint64_t)MAX_MEMORY_TIB << 40))
        return error_set(err, EINVAL,
                         "'%.80s' is outside the range 1m to %dt; for no limit, leave it out", text,
                         MAX_MEMORY_TIB);
    *out_bytes = nearest_whole(term.amount);
    return 0;
}

int quantity_parse_cpu(const char *text, uint32_t *out_milli, struct error *err)
{
    struct term term = { 0 };

    if (!read_one_term(text, cpu_units, &term))
        return error_set(err, EINVAL,
                         "'%.80s' is not a number of cores; write it as 2, or 0.5 for half of one",
                         text);
    if (term.amount > MAX_CORES * MILLI || nearest_whole(term.amount) < MIN_CPU_MILLI)
        return error_set(err, EINVAL,
                         "'%.80s' is outside the range 0.01 to %d cores; for no limit, leave it "
                         "out",
                         text, MAX_CORES);
    *out_milli = (uint32_t)nearest_whole(term.amount);
    return 0;
}

int quantity_parse_pids(const char *text, uint32_t *out, struct error *err)
{
    const char *at = text;
    double count = 0;

    /* YAML 1.1 tools read a leading zero as octal. */
    if (text[0] == '0' || strchr(text, '.') || !take_number(&at, &count) || *at != '\0' ||
        count > MAX_PIDS)
        return error_set(err, EINVAL,
                         "'%.80s' is not a whole number from 1 to %d; for no limit, leave it out",
                         text, MAX_PIDS);
    *out = (uint32_t)count;
    return 0;
}
