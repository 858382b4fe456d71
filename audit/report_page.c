/* audit/report_page.c: write a report as HTML. report/data.js describes the JSON within it. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "audit/report.h"
#include "audit/shown.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/embed.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"

EMBED(report_html, "audit/report/page.html");
EMBED(report_css, "audit/report/page.css");
EMBED(report_data_js, "audit/report/data.js");
EMBED(report_dom_js, "audit/report/dom.js");
EMBED(report_summary_js, "audit/report/summary.js");
EMBED(report_timeline_js, "audit/report/timeline.js");
EMBED(report_rankings_js, "audit/report/rankings.js");
EMBED(report_events_js, "audit/report/events.js");
EMBED(report_processes_js, "audit/report/processes.js");
EMBED(report_tree_js, "audit/report/tree.js");
EMBED(report_main_js, "audit/report/main.js");

enum { TOP_COUNT = 10, NONCE_BYTES = 16 };

struct page {
    FILE *out;
    struct report *report;
    const struct report_scope *scope;
    uint8_t nonce[NONCE_BYTES];
};

/* With no '<' in it, nothing in the data can end its element or start a comment. */
static void put_json(FILE *out, const char *json)
{
    for (const char *next; (next = strchr(json, '<')); json = next + 1)
        fprintf(out, "%.*s\\u003c", (int)(next - json), json);
    fputs(json, out);
}

static void put_text(FILE *out, const char *key, const char *bytes)
{
    SCOPED(arena_release) struct arena arena = { 0 };

    fprintf(out, "\"%s\":\"", key);
    for (const char *at = shown_text(&arena, bytes); *at; at++) {
        if (strchr("<\"\\", *at))
            fprintf(out, "\\u%04x", *at);
        else
            putc(*at, out);
    }
    fputs("\",", out);
}

static void put_number(FILE *out, const char *key, uint64_t number)
{
    fprintf(out, "\"%s\":%" PRIu64 ",", key, number);
}

static void put_tally(FILE *out, const char *key, struct tally *tally, size_t most)
{
    tally_sort(tally);
    fprintf(out, "\"%s\":{\"isExact\":%s,\"entries\":[", key,
            tally->has_forgotten ? "false" : "true");
    for (size_t i = 0; i < tally->count && i < most; i++) {
        fputs(i ? ",{" : "{", out);
        put_text(out, "label", tally->entries[i]->label);
        put_text(out, "text", tally->entries[i]->text);
        fprintf(out, "\"count\":%" PRIu64 "}", tally->entries[i]->count);
    }
    fputs("]},", out);
}

static void put_counts(FILE *out, const uint64_t *counts)
{
    for (size_t i = 0; i < TIMELINE_SERIES; i++)
        fprintf(out, "%c%" PRIu64, i ? ',' : '[', counts[i]);
    putc(']', out);
}

static void put_timeline(FILE *out, const struct timeline *timeline)
{
    const uint64_t width_ms = UINT64_C(1) << timeline->shift;
    const uint64_t start_ms = timeline->first_ms - timeline->first_ms % width_ms;

    put_number(out, "firstMs", timeline->first_ms);
    put_number(out, "lastMs", timeline->last_ms);
    put_number(out, "binMs", width_ms);
    fputs("\"totals\":", out);
    put_counts(out, timeline->totals);
    fputs(",\"bins\":[", out);
    for (uint64_t at_ms = start_ms; timeline->bins && at_ms <= timeline->last_ms;
         at_ms += width_ms) {
        fputs(at_ms > start_ms ? "," : "", out);
        put_counts(out, timeline_bin(timeline, at_ms));
    }
    fputs("],", out);
}

static void put_scope(FILE *out, const struct report *report, const struct report_scope *scope)
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof(host) - 1);
    put_text(out, "host", host);
    put_text(out, "filters", scope->filters);
    put_number(out, "uid", scope->uid);
    put_number(out, "madeMs", clock_ns(CLOCK_REALTIME) / CLOCK_NS_PER_MS);
    put_number(out, "records", report->line_count);
    put_number(out, "damaged", scope->gaps.damaged_count + report->unreadable_count);
    put_number(out, "missed", scope->gaps.missed_count);
    put_number(out, "unownedLoss", scope->gaps.unowned_loss_count);
    fprintf(out, "\"hasDroppedOldest\":%s,", scope->gaps.has_dropped_oldest ? "true" : "false");
    put_number(out, "sandboxes", report->roster.count);
    put_number(out, "weakerSandboxes", report->roster.weaker_count);
    put_number(out, "unknownSandboxes", report->roster.unknown_count);
}

static void put_events(FILE *out, const struct sample *sample)
{
    const char *joint = "\n";

    fputs("\"events\":[", out);
    for (size_t i = 0; sample->queues && i < SAMPLE_QUEUES; i++) {
        for (const struct sample_line *line = sample->queues[i].oldest; line; line = line->newer) {
            SCOPED(arena_release) struct arena arena = { 0 };
            struct audit_event event;
            struct error unheard;

            if (event_from_json(&arena, line->text, &event, &unheard) < 0)
                continue;
            fputs(MOVE(joint, ",\n"), out);
            put_json(out, shown_event(&arena, event));
        }
    }
    putc(']', out);
}

static void put_data(const struct page *page)
{
    struct report *report = page->report;

    putc('{', page->out);
    put_scope(page->out, report, page->scope);
    put_timeline(page->out, &report->timeline);
    put_tally(page->out, "losses", &report->losses, SIZE_MAX);
    put_tally(page->out, "limits", &report->roster.limits, SIZE_MAX);
    put_tally(page->out, "weaker", &report->roster.weaker, TOP_COUNT);
    put_tally(page->out, "denied", &report->denied, TOP_COUNT);
    put_tally(page->out, "allowed", &report->allowed, TOP_COUNT);
    put_tally(page->out, "rules", &report->rules, TOP_COUNT);
    put_events(page->out, &report->sample);
    putc('}', page->out);
}

static void put_nonce(const struct page *page)
{
    for (size_t i = 0; i < NONCE_BYTES; i++)
        fprintf(page->out, "%02x", page->nonce[i]);
}

static void put_style(const struct page *page)
{
    fputs(report_css, page->out);
}

static void put_script(const struct page *page)
{
    const char *const files[] = { report_data_js,      report_dom_js,      report_summary_js,
                                  report_timeline_js,  report_rankings_js, report_events_js,
                                  report_processes_js, report_tree_js,     report_main_js };

    for (size_t i = 0; i < COUNT_OF(files); i++)
        fputs(files[i], page->out);
}

static const struct slot {
    const char *mark;
    void (*fill)(const struct page *page);
} slots[] = {
    { "{{nonce}}", put_nonce },
    { "{{style}}", put_style },
    { "{{data}}", put_data },
    { "{{script}}", put_script },
};

char *report_render(struct report *report, const struct report_scope *scope, size_t *out_size)
{
    char *html = NULL;
    struct page page = { .out = memory_or_abort(open_memstream(&html, out_size)),
                         .report = report,
                         .scope = scope };

    arc4random_buf(page.nonce, sizeof(page.nonce));
    for (const char *at = report_html; *at;) {
        const struct slot *slot = slots;

        while (slot < slots + COUNT_OF(slots) && !text_starts_with(at, slot->mark))
            slot++;
        if (slot == slots + COUNT_OF(slots)) {
            putc(*at++, page.out);
        } else {
            slot->fill(&page);
            at += strlen(slot->mark);
        }
    }
    return memory_or_abort(fclose(page.out) == 0 ? html : NULL);
}
