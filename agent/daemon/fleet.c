/* agent/daemon/fleet.c: join config.yaml with what a bundle and a cluster add to it. */
#include "agent/daemon/fleet.h"

#include "base/clock.h"
#include "base/scope.h"
#include "sandbox/record.h"

void fleet_refresh(struct daemon *daemon)
{
    const FleetPart *parts[FLEET_SOURCES];

    for (enum fleet_source source = 0; source < FLEET_SOURCES; source++)
        parts[source] = daemon->feeds[source].part;
    arena_release(&daemon->merged_arena);
    daemon->config =
        daemon->local ? fleet_merge(&daemon->merged_arena, daemon->local, parts) : NULL;
}

void fleet_open(struct daemon *daemon)
{
    for (enum fleet_source source = 0; source < FLEET_SOURCES; source++) {
        struct fleet_feed *feed = &daemon->feeds[source];
        struct error err;

        if (fleet_load(&feed->arena, daemon->layout.data_dir, source, &feed->part, &err) < 0) {
            daemon_say("%s; it counts as never received", err.text);
            fleet_note_contact(daemon, source, err.text);
        }
    }
    fleet_refresh(daemon);
}

int fleet_put(struct daemon *daemon, enum fleet_source source, const FleetPart *part,
              struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct fleet_feed *feed = &daemon->feeds[source];
    FleetPart *copy = (FleetPart *)record_copy(&arena, &part->base);

    copy->time_ns = clock_ns(CLOCK_REALTIME);
    if (fleet_save(daemon->layout.data_dir, source, copy, err) < 0)
        return error_result(err);
    arena_release(&feed->arena);
    feed->arena = MOVE(arena, (struct arena){ 0 });
    feed->part = copy;
    fleet_refresh(daemon);
    return 0;
}

void fleet_note_contact(struct daemon *daemon, enum fleet_source source, const char *problem)
{
    struct fleet_feed *feed = &daemon->feeds[source];

    snprintf(feed->problem, sizeof(feed->problem), "%s", problem ?: "");
    if (problem)
        feed->failure_count++;
    else
        feed->contact_ns = clock_ns(CLOCK_REALTIME);
}

void fleet_close(struct daemon *daemon)
{
    for (enum fleet_source source = 0; source < FLEET_SOURCES; source++)
        arena_release(&daemon->feeds[source].arena);
    arena_release(&daemon->merged_arena);
}
