/* base/error.c: build error messages. */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void error_describe(struct error *err, int code, const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    vsnprintf(err->text, sizeof(err->text), fmt, args);
    va_end(args);
    err->code = code > 0 ? code : EIO;
}

bool error_is_shortage(int code)
{
    return code == ENOMEM || code == ENOBUFS || code == EMFILE || code == ENFILE;
}

void error_abort(const char *text)
{
    fprintf(stderr, "picket: %s: %m\n", text);
    abort();
}

void error_prefix(struct error *err, const char *fmt, ...)
{
    const struct error cause = *err; /* vsnprintf must not read what it writes */
    char context[sizeof(err->text)];
    va_list args;

    va_start(args, fmt);
    vsnprintf(context, sizeof(context), fmt, args);
    va_end(args);
    error_describe(err, cause.code, "%s: %s", context, cause.text);
}
