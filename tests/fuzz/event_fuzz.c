/* tests/fuzz/event_fuzz.c: any bytes as a line of the log for each of its readers, and as a
 * target and an argument for its writer. */
#include <string.h>

#include "audit/mask.h"
#include "audit/report.h"
#include "audit/sentence.h"
#include "audit/skim.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "exporters/metrics.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_round_trip(struct arena *arena, const struct audit_event *event)
{
    const char *json = event_to_json(arena, event);
    struct error err;
    struct audit_event back;

    if (!text_is_utf8(json) || strpbrk(json, "\n\x1b\x7f") || strstr(json, "\xc2\x9b"))
        abort();
    if (event_from_json(arena, json, &back, &err) < 0)
        abort();
    if (strcmp(event_to_json(arena, &back), json) != 0)
        abort();
    if (event->target && strcmp(event->target, back.target) != 0)
        abort();
}

static void check_sentence(const struct audit_event *event)
{
    SCOPED(scope_free) char *text = NULL;
    size_t size = 0;
    FILE *out = memory_or_abort(open_memstream(&text, &size));

    sentence_print(out, &(struct sentence_style){ .is_aligned = true }, event);
    fclose(out);
    if (strpbrk(text, "\r\n\x1b\x7f") != text + size - 1 || strstr(text, "\xc2\x9b"))
        abort();
}

/* The quick reader agrees with the full one. */
static void check_readers(struct arena *arena, const char *line)
{
    struct audit_event event, skimmed;
    struct error err;
    const bool is_event = event_from_json(arena, line, &event, &err) == 0;

    if (is_event != (skim_event(arena, line, &skimmed, &err) == 0))
        abort();
    if (!is_event)
        return;
    if (strcmp(event_to_json(arena, &event), event_to_json(arena, &skimmed)) != 0)
        abort();
    check_round_trip(arena, &event);
    check_sentence(&event);
}

static void check_export(struct arena *arena, const char *line, const struct parcel_form *form)
{
    struct parcel parcel;

    if (!parcel_make(arena, line, form, &parcel))
        return;
    if (memchr(parcel.json, '\n', parcel.size))
        abort();
    metrics_count(&(struct metrics){ 0 }, parcel.event);
    parcel_release(&parcel);
}

static void check_writer(struct arena *arena, const char *text)
{
    static const uint8_t key[MASK_KEY_BYTES];
    const struct mask_secret secret = mask_secret_of(key, "made-up");
    const struct audit_event event = {
        .target = text,
        .exe = text,
        .argv = mask_words(arena, &(struct mask){ key, &secret, 1 },
                           (struct event_words){ (const char *[]){ text, text }, 2 }, true)
    };

    if (strstr(event.argv.items[0], "made-up"))
        abort();
    check_round_trip(arena, &event);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(report_release) struct report report = { .filter = ARENA_NEW(&arena, struct filter) };
    char *rest = arena_strndup(&arena, (const char *)data, size);
    size_t page_size = 0;

    check_writer(&arena, rest);
    for (const char *line; (line = strsep(&rest, "\n"));) {
        line = arena_strdup(&arena, line);
        check_readers(&arena, line);
        check_export(&arena, line, &(struct parcel_form){ .is_ocsf = true });
        check_export(&arena, line, &(struct parcel_form){ .is_ascii = true, .max_bytes = 480 });
        report_add(&report, line);
    }
    if (report.line_count > report.unreadable_count)
        free(report_render(&report, &(struct report_scope){ .filters = "" }, &page_size));
    return 0;
}
