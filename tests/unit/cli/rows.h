/* tests/unit/cli/rows.h: make each row of a table a named test. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/scope.h"

/* Yields the number of failures. Each row has a `name`. */
#define ROWS_RUN(rows, check)                                                                      \
    ({                                                                                             \
        struct CMUnitTest tests_[COUNT_OF(rows)];                                                  \
        for (size_t i_ = 0; i_ < COUNT_OF(rows); i_++)                                             \
            tests_[i_] = (struct CMUnitTest){ (rows)[i_].name, (check), NULL, NULL, &(rows)[i_] }; \
        cmocka_run_group_tests_name(#rows, tests_, NULL, NULL);                                    \
    })
