/* agent/cli/verification.h: print what checking the log came to. */
#pragma once
#include "audit/verify.h"

void verification_print(struct arena *arena, const char *directory,
                        const struct verify_result *result);
void verification_print_json(struct arena *arena, const char *directory,
                             const struct verify_result *result);
