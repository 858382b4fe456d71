/* exporters/metrics.c: count events, and write Prometheus's text format. */
#include "exporters/metrics.h"

#include <inttypes.h>
#include <string.h>

#include "base/scope.h"
#include "base/version.h"
#include "exporters/metrics_text.h"

/* The last of each stands for all that are not listed. */
static const char *const kinds[METRICS_KINDS] = { "file", "exec",      "net",       "dns",
                                                  "tool", "privilege", "lifecycle", "other" };
static const char *const verdicts[METRICS_VERDICTS] = { "denied", "would_deny", "allowed", "none" };
static const char *const losses[METRICS_LOSSES] = { "kernel-buffer", "slow-reader", "log-write",
                                                    "torn-line", "other" };

#define AT(member) offsetof(struct metrics_exporter, member)

/* A row with no type goes on with the family before it. */
static const struct series {
    const char *name, *type, *help, *label;
    size_t offset;
} exporter_series[] = {
    { "picket_exporter_up", "gauge", "0 from an outage or a drop by rejection until a success.", "",
      AT(up) },
    { "picket_exporter_lag_events", "gauge", "Lines of the log that wait to be sent.", "",
      AT(lag) },
    { "picket_exporter_sent_total", "counter", "Events that the destination took.", "", AT(sent) },
    { "picket_exporter_failures_total", "counter", "Attempts that failed.", "", AT(failures) },
    { "picket_exporter_dropped_total", "counter", "Events that will never be sent.",
      ",reason=\"removed\"", AT(removed) },
    { "picket_exporter_dropped_total", .label = ",reason=\"damaged\"", AT(damaged) },
    { "picket_exporter_dropped_total", .label = ",reason=\"rejected\"", AT(rejected) },
};

static size_t index_of(const char *const *names, size_t count, const char *name)
{
    size_t i = 0;

    while (i + 1 < count && strcmp(names[i], name) != 0)
        i++;
    return i;
}

void metrics_count(struct metrics *metrics, const cJSON *event)
{
    const char *kind = json_text(event, "kind");
    const double stated = json_number(event, "count");
    const uint64_t count = stated >= 1 && stated < (double)INT64_MAX ? (uint64_t)stated : 1;

    if (strcmp(kind, "loss") == 0)
        metrics->losses[index_of(losses, COUNT_OF(losses), json_text(event, "reason"))] += count;
    else
        metrics->events[index_of(kinds, COUNT_OF(kinds), kind)]
                       [index_of(verdicts, COUNT_OF(verdicts), json_text(event, "verdict"))] +=
            strcmp(kind, "lifecycle") == 0 ? 1 : count;
}

static void print_exporters(const struct metrics *metrics, const struct series *series, FILE *out)
{
    if (series->type)
        metrics_text_family(out, series->name, series->type, series->help);
    for (size_t i = 0; i < metrics->exporter_count; i++) {
        const struct metrics_exporter *exporter = &metrics->exporters[i];

        fprintf(out, "%s{exporter=\"%s\",type=\"%s\"%s} %" PRIu64 "\n", series->name,
                exporter->name, exporter->type, series->label,
                *(const uint64_t *)((const char *)exporter + series->offset));
    }
}

/* Zeros too, since a rate misses the step with which a series appears. */
void metrics_print(const struct metrics *metrics, FILE *out)
{
    metrics_text_family(out, "picket_build_info", "gauge", "The release of picketd.");
    fputs("picket_build_info{version=\"" VERSION "\"} 1\n", out);
    if (metrics->host)
        metrics_host_print(metrics->host, out);
    metrics_text_single(out, "picket_sandboxes", "gauge", "Live sandboxes.", metrics->sandboxes);
    metrics_text_single(out, "picket_log_seq", "gauge", "The position of the log's last line.",
                        metrics->last_seq);
    metrics_text_single(out, "picket_log_up", "gauge", "0 while the log cannot be written.",
                        !metrics->is_log_failing);
    metrics_text_single(out, "picket_log_unwritten_events", "gauge",
                        "Attempts that the log could not take, and does not yet count as lost.",
                        metrics->unlogged_count);
    metrics_text_family(out, "picket_events_total", "counter", "Attempts that the log tells of.");
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        for (size_t verdict = 0; verdict < COUNT_OF(verdicts); verdict++)
            fprintf(out, "picket_events_total{kind=\"%s\",verdict=\"%s\"} %" PRIu64 "\n",
                    kinds[kind], verdicts[verdict], metrics->events[kind][verdict]);
    metrics_text_family(out, "picket_events_lost_total", "counter",
                        "Attempts that were not recorded.");
    for (size_t i = 0; i < COUNT_OF(losses); i++)
        fprintf(out, "picket_events_lost_total{reason=\"%s\"} %" PRIu64 "\n", losses[i],
                metrics->losses[i]);
    metrics_text_single(out, "picket_log_unread_total", "counter",
                        "Lines that were removed or damaged before they were counted here.",
                        metrics->unread_count);
    for (size_t i = 0; metrics->exporter_count > 0 && i < COUNT_OF(exporter_series); i++)
        print_exporters(metrics, &exporter_series[i], out);
}
