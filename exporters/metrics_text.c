/* exporters/metrics_text.c: Prometheus's text format. */
#include "exporters/metrics_text.h"

#include <inttypes.h>

#include "base/arena.h"
#include "base/scope.h"
#include "base/text.h"

void metrics_text_family(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void metrics_text_single(FILE *out, const char *name, const char *type, const char *help,
                         uint64_t value)
{
    metrics_text_family(out, name, type, help);
    fprintf(out, "%s %" PRIu64 "\n", name, value);
}

void metrics_text_series(FILE *out, const char *name, const char *const *labels, uint64_t value)
{
    SCOPED(arena_release) struct arena arena = { 0 };

    fputs(name, out);
    for (const char *const *pair = labels; *pair; pair += 2) {
        fprintf(out, "%c%s=\"", pair == labels ? '{' : ',', pair[0]);
        for (const char *at = text_for_terminal(&arena, pair[1]); *at; at++) {
            if (*at == '"' || *at == '\\')
                putc('\\', out);
            putc(*at, out);
        }
        putc('"', out);
    }
    fprintf(out, "} %" PRIu64 "\n", value);
}
