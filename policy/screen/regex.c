/* policy/screen/regex.c: compile and run patterns with PCRE2. */
#include "policy/screen/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/screen/allowance.h"
#include "policy/screen/dialect.h"

struct regex {
    const pcre2_code *code;
};

struct search {
    pcre2_match_context *context;
    pcre2_match_data *data;
    struct allowance *allowance;
    struct error *err;
};

static void *allocate(size_t size, void *arena)
{
    return arena_alloc(arena, size);
}

static void keep(void *memory, void *arena)
{
    (void)memory;
    (void)arena;
}

static int describe(int code, struct error *err)
{
    char text[256] = "";

    pcre2_get_error_message(code, (PCRE2_UCHAR *)text, sizeof(text));
    return error_set(err, EINVAL, "%s", text);
}

int regex_compile(struct arena *arena, const char *pattern, const struct regex **out,
                  struct error *err)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    struct dialect_pattern translated = { 0 };
    size_t offset = 0;
    int code = 0;

    if (dialect_translate(&scratch, pattern, &translated, err) < 0)
        return error_result(err);

    pcre2_compile_context *context =
        pcre2_compile_context_create(pcre2_general_context_create(allocate, keep, arena));

    pcre2_set_newline(context, PCRE2_NEWLINE_LF);
    pcre2_set_compile_extra_options(context, PCRE2_EXTRA_ALLOW_SURROGATE_ESCAPES);

    const struct regex regex = { pcre2_compile((PCRE2_SPTR)translated.text, PCRE2_ZERO_TERMINATED,
                                               PCRE2_UTF | PCRE2_ALT_CIRCUMFLEX |
                                                   (translated.is_ascii ? 0 : PCRE2_UCP),
                                               &code, &offset, context) };

    if (!regex.code)
        return describe(code, err);
    *out = arena_copy(arena, &regex, sizeof(regex));
    return 0;
}

size_t regex_size(const struct regex *regex)
{
    size_t size = 0;

    pcre2_pattern_info(regex->code, PCRE2_INFO_SIZE, &size);
    return size;
}

static void release_search(struct search *search)
{
    pcre2_match_data_free(search->data);
    pcre2_match_context_free(search->context);
}

/* PCRE2's own limits miss a search that is slow because it starts at many places, or because each
 * step scans the whole text. */
static int check_allowance(pcre2_callout_block *block, void *data)
{
    struct search *search = data;

    (void)block;
    return allowance_check(search->allowance, search->err) < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

int regex_search(const struct regex *regex, const char *text, size_t size,
                 struct allowance *allowance, bool *out_is_found, struct error *err)
{
    SCOPED(release_search)
    struct search search = { memory_or_abort(pcre2_match_context_create(NULL)),
                             memory_or_abort(pcre2_match_data_create(1, NULL)), allowance, err };

    pcre2_set_match_limit(search.context, REGEX_MAX_STEPS);
    pcre2_set_depth_limit(search.context, REGEX_MAX_DEPTH);
    pcre2_set_heap_limit(search.context, REGEX_MAX_HEAP_MIB << 10);
    if (allowance)
        pcre2_set_callout(search.context, check_allowance, &search);

    const int result = pcre2_match(regex->code, (PCRE2_SPTR)text, size, 0, PCRE2_NO_UTF_CHECK,
                                   search.data, search.context);
    switch (result) {
    case PCRE2_ERROR_CALLOUT:
        return error_result(err);
    case PCRE2_ERROR_MATCHLIMIT:
        return error_set(err, E2BIG, "the match limit of %d steps", REGEX_MAX_STEPS);
    case PCRE2_ERROR_DEPTHLIMIT:
        return error_set(err, E2BIG, "the depth limit of %d levels", REGEX_MAX_DEPTH);
    case PCRE2_ERROR_HEAPLIMIT:
        return error_set(err, E2BIG, "the heap limit of %d MiB", REGEX_MAX_HEAP_MIB);
    default:
        *out_is_found = result >= 0;
        return result >= 0 || result == PCRE2_ERROR_NOMATCH ? 0 : describe(result, err);
    }
}
