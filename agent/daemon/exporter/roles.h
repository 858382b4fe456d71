/* agent/daemon/exporter/roles.h: the jobs that an exporter's process can be given. */
#pragma once
#include "exporters/feed.h"
#include "protocol/channel.h"
#include "protocol/export.pb-c.h"

/* Each starts as root, and returns only when the process is to end. After a failure, `err` is for
 * the supervisor. */
int role_deliver(struct arena *arena, struct channel *channel, const ExportJob *job,
                 struct error *err);
int role_serve_metrics(struct arena *arena, struct channel *channel, const ExportJob *job,
                       struct error *err);

/* Becomes nobody, for no longer than the supervisor lives. */
int role_settle(struct error *err);

/* Waits for an order, and points `feed` at it. The channel keeps the segment's descriptor. */
int role_take_order(struct channel *channel, struct arena *arena, struct feed *feed,
                    ExportOrder **out, struct error *err);

/* `place` may be NULL before the first order. */
int role_report(const struct channel *channel, const struct feed_place *place, ExportReport *report,
                struct error *err);
