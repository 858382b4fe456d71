/* agent/daemon/exporter/deliver.c: send the log, or one test event, to a destination. */
#include <poll.h>

#include "agent/daemon/exporter/roles.h"
#include "base/scope.h"
#include "exporters/delivery.h"

struct courier {
    struct channel *channel;
    struct delivery delivery;
    struct feed feed;
    struct feed_place reported;
};

static struct destination_settings settings_of(const Exporter *exporter)
{
    return (struct destination_settings){ .path = exporter->path,
                                          .url = exporter->url,
                                          .scheme = exporter->scheme,
                                          .host = exporter->host,
                                          .port = (uint16_t)exporter->port,
                                          .token = exporter->token,
                                          .headers = (const char *const *)exporter->headers,
                                          .header_count = exporter->n_headers,
                                          .authorities = exporter->authorities,
                                          .certificate = exporter->certificate,
                                          .key = exporter->key,
                                          .index = exporter->index,
                                          .facility = exporter->facility };
}

/* With no attempt, the order is done. */
static int report(struct courier *courier, struct feed_place place, struct attempt *attempt,
                  struct error *err)
{
    ExportReport message = EXPORT_REPORT__INIT;
    ExportTally tally = EXPORT_TALLY__INIT;

    tally.removed = place.removed_count - courier->reported.removed_count;
    tally.damaged = place.damaged_count - courier->reported.damaged_count;
    message.tally = &tally;
    message.is_done = !attempt;
    if (attempt) {
        tally.sent = attempt->sent_count;
        tally.rejected = attempt->dropped_count;
        tally.failures = attempt->outcome.kind == OUTCOME_FAILED;
        message.problem = attempt->outcome.problem.text;
        message.is_stale = attempt->outcome.kind == OUTCOME_STALE;
    }
    courier->reported = place;
    return role_report(courier->channel, &place, &message, err);
}

static int deliver_load(struct courier *courier, const struct feed_load *load, struct error *err)
{
    for (size_t done = 0; done < load->count;) {
        struct attempt attempt;

        delivery_attempt(&courier->delivery,
                         &(struct batch){ load->parcels + done, load->count - done }, &attempt);

        const size_t settled = attempt.sent_count + attempt.dropped_count;

        done += settled;
        if (report(courier, settled ? load->places[done - 1] : courier->reported, &attempt, err) <
            0)
            return error_result(err);
        if (attempt.outcome.kind == OUTCOME_STALE)
            return error_set(err, ESTALE, "%s", attempt.outcome.problem.text);
        poll(NULL, 0, (int)attempt.pause_ms);
    }
    return 0;
}

static int obey_order(struct courier *courier, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    ExportOrder *order = NULL;

    if (role_take_order(courier->channel, &arena, &courier->feed, &order, err) < 0)
        return error_result(err);
    courier->reported = courier->feed.place;
    for (int more = 1; more;) {
        SCOPED(feed_release) struct feed_load load = { 0 };

        more = feed_read(&courier->feed, &load, err);
        if (more < 0 || deliver_load(courier, &load, err) < 0)
            return error_result(err);
    }
    return report(courier, courier->feed.place, NULL, err);
}

static int send_test(struct arena *arena, struct courier *courier, const char *line,
                     struct error *err)
{
    SCOPED(parcel_release) struct parcel parcel = { 0 };
    struct attempt attempt;

    if (!parcel_make(arena, line, &courier->feed.form, &parcel))
        return error_set(err, EBADMSG, "the test event is malformed");
    delivery_attempt(&courier->delivery, &(struct batch){ &parcel, 1 }, &attempt);
    return report(courier, courier->reported, &attempt, err);
}

int role_deliver(struct arena *arena, struct channel *channel, const ExportJob *job,
                 struct error *err)
{
    const struct destination *destination = destination_find(job->exporter->type);
    const struct destination_settings settings = settings_of(job->exporter);
    struct courier courier = { channel, .delivery = { destination } };

    if (!destination)
        return error_set(err, EINVAL, "there is no type '%s'", job->exporter->type);
    courier.feed.form = (struct parcel_form){ .is_ocsf = job->exporter->is_ocsf,
                                              .is_ascii = destination->needs_ascii,
                                              .max_bytes = destination->max_event_bytes };
    if (destination->open(arena, &settings, &courier.delivery.opened, err) < 0 ||
        role_settle(err) < 0)
        return error_result(err);
    if (job->test_line[0])
        return send_test(arena, &courier, job->test_line, err);

    int result = report(&courier, courier.reported, NULL, err);

    while (result == 0)
        result = obey_order(&courier, err);
    return result;
}
