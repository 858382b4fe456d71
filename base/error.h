/* base/error.h: carry one failure up to whoever prints it. */
#pragma once
#include <stdbool.h>

struct error {
    int code; /* positive errno */
    char text[4096];
};

/* Describes a failure. A `code` of 0 counts as EIO, and text that does not fit is cut. */
void error_describe(struct error *err, int code, const char *fmt, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "context: " before the text. */
void error_prefix(struct error *err, const char *fmt, ...) __attribute__((format(printf, 2, 3)));

/* Whether an errno says that we ran out of something, and so nothing of what was asked about. */
bool error_is_shortage(int code);

/* For a process that cannot safely go on. Prints the text and errno's meaning. */
void error_abort(const char *text) __attribute__((noreturn));

static inline int error_result(const struct error *err)
{
    const int result = -err->code;

    return result < 0 ? result : -1;
}

/* Both yield -err->code. They are macros so that static analysis sees a negative result. */
#define error_set(err, ...) (error_describe((err), __VA_ARGS__), error_result(err))
#define error_within(err, ...) (error_prefix((err), __VA_ARGS__), error_result(err))
