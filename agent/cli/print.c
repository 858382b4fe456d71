/* agent/cli/print.c: print text that may hold hostile bytes. */
#include "agent/cli/print.h"

#include <stdarg.h>
#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "base/text.h"

char *print_render(struct arena *arena, const char *prefix, const char *text, const char *newline)
{
    SCOPED(scope_free) char *rendered = NULL;
    size_t size;
    FILE *out = memory_or_abort(open_memstream(&rendered, &size));

    while (*text) {
        const size_t length = strcspn(text, "\n");

        fprintf(out, "%s%s%s", prefix, text_for_terminal(arena, arena_strndup(arena, text, length)),
                newline);
        text += length + (text[length] == '\n');
    }
    fclose(out);
    return arena_strdup(arena, memory_or_abort(rendered));
}

void print_line(FILE *out, const char *fmt, ...)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(scope_free) char *line = NULL;
    va_list args;

    va_start(args, fmt);
    const int length = vasprintf(&line, fmt, args);
    va_end(args);
    fprintf(out, "%s\n", text_for_terminal(&arena, memory_or_abort(length < 0 ? NULL : line)));
}

static void print_to_stderr(const char *prefix, const char *text)
{
    SCOPED(arena_release) struct arena arena = { 0 };

    fputs(print_render(&arena, prefix, text, "\n"), stderr);
}

int print_failure(int status, const char *text)
{
    print_to_stderr(PRINT_PREFIX, text);
    return status;
}

int print_policy_failure(int status, const char *text)
{
    print_to_stderr("", text);
    return status;
}
