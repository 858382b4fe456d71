/* agent/daemon/configure.c: have the host's configuration read, and keep the last good one. */
#include "agent/daemon/configure.h"

#include <poll.h>
#include <sys/stat.h>

#include "agent/daemon/cluster.h"
#include "agent/daemon/courier.h"
#include "agent/daemon/export.h"
#include "agent/daemon/fleet.h"
#include "agent/daemon/heartbeat.h"
#include "agent/daemon/journal.h"
#include "agent/daemon/rebind.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/scope.h"
#include "config/config.h"
#include "protocol/configure.pb-c.h"
#include "sandbox/record.h"

enum { PATIENCE_S = 60 };

static const char *path_of(struct arena *arena, const struct daemon *daemon)
{
    return path_join(arena, daemon->layout.config_dir, CONFIG_FILE_NAME);
}

static void stop_reading(struct daemon *daemon)
{
    daemon_unwatch(&daemon->on_config);
    child_end(&daemon->config_reader);
}

static void put_in_force(struct daemon *daemon, struct arena *arena, const HostConfig *config,
                         const Exports *exports)
{
    arena_release(&daemon->config_arena);
    daemon->config_arena = MOVE(*arena, (struct arena){ 0 });
    daemon->local = config;
    daemon->exports = exports;
    fleet_refresh(daemon);
}

/* -EAGAIN if an answer is to be waited for. With no file, no process is needed. */
static int ask(struct daemon *daemon, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    ConfigJob job = CONFIG_JOB__INIT;
    struct stat st;

    if (lstat(path_of(&arena, daemon), &st) < 0 && errno == ENOENT) {
        put_in_force(daemon, &arena, RECORD_NEW(&arena, HostConfig, host_config),
                     RECORD_NEW(&arena, Exports, exports));
        return 0;
    }
    job.directory = (char *)daemon->layout.config_dir;
    job.data_dir = (char *)daemon->layout.data_dir;
    job.run_dir = (char *)daemon->layout.run_dir;
    if (child_ask(&daemon->config_reader, daemon->image_fds[IMAGE_CONFIG], &job.base, NULL, 0,
                  err) == 0)
        return -EAGAIN;
    err->code = EIO;
    return error_within(err, "cannot have %s read", path_of(&arena, daemon));
}

/* -EAGAIN until the answer is whole. */
static int take_answer(struct daemon *daemon, bool is_overdue, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    ProtobufCMessage *any = NULL;
    const int result = channel_receive_as(&daemon->config_reader.channel, &arena,
                                          &config_answer__descriptor, &any, err);
    const ConfigAnswer *answer = (ConfigAnswer *)any;

    if (result == -EAGAIN && !is_overdue)
        return result;
    if (result < 0)
        return error_set(err, EIO, "the process that reads %s was killed, or took more than %d s",
                         path_of(&arena, daemon), PATIENCE_S);
    if (!answer->config || !answer->exports)
        return error_set(err, EINVAL, "%s", answer->failure);
    for (size_t i = 0; i < answer->exports->n_warnings; i++)
        daemon_say("%s", answer->exports->warnings[i]);
    put_in_force(daemon, &arena, answer->config, answer->exports);
    return 0;
}

int configure_open(struct daemon *daemon, struct error *err)
{
    int result = ask(daemon, err);

    while (result == -EAGAIN) {
        struct pollfd answer = { .fd = daemon->config_reader.channel.fd, .events = POLLIN };

        result = take_answer(daemon, poll(&answer, 1, PATIENCE_S * CLOCK_MS_PER_S) == 0, err);
    }
    stop_reading(daemon);
    return result;
}

void configure_services(struct daemon *daemon)
{
    courier_configure(daemon);
    cluster_configure(daemon);
    heartbeat_configure(daemon);
    fleet_enforce(daemon);
}

void configure_stop_services(struct daemon *daemon)
{
    rebind_close(daemon);
    heartbeat_close(daemon);
    cluster_close(daemon);
    courier_close(daemon);
}

static void conclude(struct daemon *daemon, const char *failure)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const size_t count = daemon->local->n_containers;
    struct audit_event event = { .kind = EVENT_LIFECYCLE,
                                 .op = failure ? "config-refused" : "config-reloaded",
                                 .target = path_of(&arena, daemon),
                                 .count = 1,
                                 .detail = failure };

    stop_reading(daemon);
    if (!failure)
        export_configure(daemon);
    journal_append(&arena, daemon, &event);
    if (!failure)
        configure_services(daemon);
    if (failure)
        daemon_say("keeping the last good configuration: %s", failure);
    else
        daemon_say("reloaded %s; containers has %zu %s", event.target, count,
                   count == 1 ? "entry" : "entries");
}

static void on_answer(int fd, short what, void *context)
{
    struct error err;
    const int result = take_answer(context, what & EV_TIMEOUT, &err);

    (void)fd;
    if (result != -EAGAIN)
        conclude(context, result < 0 ? err.text : NULL);
}

void configure_reload(struct daemon *daemon)
{
    struct error err;

    /* One that is under way may have read the files before their latest change. */
    stop_reading(daemon);

    const int result = ask(daemon, &err);

    if (result != -EAGAIN) {
        conclude(daemon, result < 0 ? err.text : NULL);
        return;
    }
    daemon->on_config = daemon_watch(daemon, daemon->config_reader.channel.fd, on_answer, daemon);
    event_add(daemon->on_config, &(struct timeval){ .tv_sec = PATIENCE_S });
}

void configure_close(struct daemon *daemon)
{
    stop_reading(daemon);
    arena_release(&daemon->config_arena);
    fleet_close(daemon);
}
