/* agent/daemon/fleet.c: join config.yaml with what a bundle and a cluster add to it. */
#include "agent/daemon/fleet.h"

#include "agent/daemon/journal.h"
#include "agent/daemon/rebind.h"
#include "base/clock.h"
#include "base/scope.h"
#include "sandbox/record.h"

void fleet_refresh(struct daemon *daemon)
{
    const FleetPart *parts[FLEET_SOURCES];

    for (enum fleet_source source = 0; source < FLEET_SOURCES; source++)
        parts[source] = daemon->feeds[source].part;
    arena_release(&daemon->merged_arena);
    daemon->config = fleet_merge(&daemon->merged_arena, daemon->local, parts);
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

/* As policy_join() joins them. A preset's text is the program's own. */
static void keep_text(struct daemon *daemon, const NamedPolicy *policy)
{
    SCOPED(scope_free) char *bytes = NULL;
    size_t size = 0;
    FILE *out = memory_or_abort(open_memstream(&bytes, &size));

    for (size_t i = 0; i < policy->n_sources; i++) {
        fwrite("", 1, i > 0, out);
        fwrite(policy->sources[i]->text.data, 1, policy->sources[i]->text.len, out);
    }
    fclose(out);
    if (policy->n_sources > 0)
        journal_keep_policy(daemon, policy->sha256, bytes, size);
}

void fleet_enforce(struct daemon *daemon)
{
    for (size_t i = 0; i < daemon->config->n_host_policies; i++)
        keep_text(daemon, daemon->config->host_policies[i]);
    rebind_all(daemon);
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
    fleet_enforce(daemon);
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
