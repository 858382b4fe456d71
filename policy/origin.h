/* policy/origin.h: fail at a place in a file. */
#pragma once
#include <errno.h>

#include "base/error.h"
#include "policy/policy.h"

/* Puts "file:line:column: " before the message; just "file: " where there is no line. */
void origin_prefix(const struct policy_origin *origin, struct error *err);

/* Both yield -err->code. They are macros so that static analysis sees a negative result. */
#define origin_blame(origin, err) (origin_prefix((origin), (err)), error_result(err))
#define origin_fail(origin, err, ...)                                                              \
    (error_describe((err), EINVAL, __VA_ARGS__), origin_blame((origin), (err)))
