/* tests/unit/policy/named_rows.h: run each row of a table as a test of its own. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/scope.h"

/* Fills `tests` with one test for each row, named by its member `label`. */
#define NAME_ROWS(tests, rows, label, check)                                                       \
    for (size_t row_ = 0; row_ < COUNT_OF(rows); row_++)                                           \
        (tests)[row_] = (struct CMUnitTest)                                                        \
        {                                                                                          \
            .name = (rows)[row_].label, .test_func = (check),                                      \
            .initial_state = (void *)&(rows)[row_]                                                 \
        }

/* `expected` is the whole of `actual`, with "..." standing for any text. */
static inline void assert_like(const char *actual, const char *expected)
{
    const char *at = actual, *piece = expected;

    for (const char *gap; at && (gap = strstr(piece, "...")); piece = gap + 3) {
        const size_t length = (size_t)(gap - piece);

        at = memmem(at, piece == expected ? strnlen(at, length) : strlen(at), piece, length);
        at = at ? at + length : NULL;
    }
    if (at && piece != expected && strlen(at) >= strlen(piece))
        at += strlen(at) - strlen(piece);
    if (!at || strcmp(at, piece) != 0)
        fail_msg("\n     got: %s\nexpected: %s", actual, expected);
}
