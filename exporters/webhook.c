/* exporters/webhook.c: post JSON Lines to a URL. */
#include "base/arena.h"
#include "base/scope.h"
#include "exporters/http.h"

static int open_webhook(struct arena *arena, const struct destination_settings *settings,
                        void **out, struct error *err)
{
    (void)err;
    *out = http_open(arena, settings, "application/x-ndjson", "Bearer");
    return 0;
}

static void post(void *opened, const struct batch *batch, struct outcome *outcome)
{
    SCOPED(arena_release) struct arena arena = { 0 };

    http_post(opened, destination_lines(&arena, batch), outcome);
}

const struct destination destination_webhook = { .type = "webhook",
                                                 .open = open_webhook,
                                                 .send = post };
