/* exporters/destination.c: the table of destinations. */
#include "exporters/destination.h"

#include <string.h>

#include "base/arena.h"
#include "base/scope.h"

static const struct destination *const destinations[] = {
    &destination_file, &destination_webhook, &destination_syslog,
    &destination_otlp, &destination_splunk,
};

const struct destination *destination_find(const char *type)
{
    for (size_t i = 0; i < COUNT_OF(destinations); i++)
        if (strcmp(destinations[i]->type, type) == 0)
            return destinations[i];
    return NULL;
}

char *destination_lines(struct arena *arena, const struct batch *batch)
{
    size_t size = 1;

    for (size_t i = 0; i < batch->count; i++)
        size += batch->parcels[i].size + 1;

    char *lines = arena_alloc(arena, size), *out = lines;

    for (size_t i = 0; i < batch->count; i++)
        out = stpcpy(stpcpy(out, batch->parcels[i].json), "\n");
    return lines;
}
