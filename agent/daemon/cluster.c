/* agent/daemon/cluster.c: keep the process that talks to the API server running, and supplied. */
#include <ctype.h>
#include <endian.h>
#include <event2/buffer.h>
#include <fcntl.h>
#include <sodium/crypto_shorthash.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "agent/daemon/cluster_state.h"
#include "agent/daemon/fleet.h"
#include "agent/daemon/run_attach.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/scope.h"
#include "base/text.h"
#include "sandbox/record.h"

enum {
    TICK_S = 1,
    MAX_FILE_KIB = 512,
    MAX_BACKLOG = 8 << 20,
    /* Each start lists everything again, so a process that keeps ending is started ever later. */
    MAX_DOUBLINGS = 6,
    SOUND_LIFE_MS = 120000,
};

uint64_t cluster_hash(const ProtobufCMessage *message)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const ProtobufCBinaryData packed = record_pack(&arena, message);
    uint64_t hash;

    crypto_shorthash((uint8_t *)&hash, packed.data, packed.len,
                     (const uint8_t[crypto_shorthash_KEYBYTES]){ 0 });
    return hash;
}

/* Only the start and the end of a bad spell are said. */
void cluster_note_problem(struct cluster *cluster, const char *problem)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const bool was_failing = cluster->daemon->feeds[FLEET_CLUSTER].problem[0];
    const char *text = problem ? text_for_terminal(&arena, problem) : NULL;

    if (!problem && (cluster->unsaved || cluster->lacks_access))
        return;
    if (was_failing != (problem != NULL))
        daemon_say("kubernetes: %s", text ?: "all is well again");
    fleet_note_contact(cluster->daemon, FLEET_CLUSTER, text);
}

static void stop(struct cluster *cluster)
{
    daemon_unwatch(&cluster->on_news);
    daemon_unwatch(&cluster->on_room);
    child_end(&cluster->process);
    evbuffer_drain(cluster->orders, evbuffer_get_length(cluster->orders));
    cluster->access_hash = cluster->standing_hash = 0;
}

static void stop_and_pause(struct cluster *cluster, const char *problem)
{
    const uint64_t now_ms = clock_monotonic_ms();

    stop(cluster);
    cluster_note_problem(cluster, problem);
    cluster->early_ends = now_ms - cluster->started_ms > SOUND_LIFE_MS
                              ? 0
                              : MIN(cluster->early_ends + 1, MAX_DOUBLINGS);
    cluster->start_at_ms = now_ms + ((uint64_t)CLOCK_MS_PER_S << cluster->early_ends);
}

static void on_room(int fd, short what, void *context)
{
    struct cluster *cluster = context;

    (void)what;
    /* A process that has gone shows when it is read from. */
    if ((evbuffer_write(cluster->orders, fd) >= 0 || errno == EAGAIN) &&
        evbuffer_get_length(cluster->orders) > 0)
        event_add(cluster->on_room, NULL);
}

void cluster_order(struct cluster *cluster, const ClusterOrder *order)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const ProtobufCBinaryData packed = record_pack(&arena, &order->base);
    const uint32_t size_le = htole32((uint32_t)packed.len);

    if (!cluster->on_room)
        return;
    evbuffer_add(cluster->orders, &size_le, sizeof(size_le));
    evbuffer_add(cluster->orders, packed.data, packed.len);
    event_add(cluster->on_room, NULL);
}

/* The process reads what strangers wrote, so nothing is taken for granted. */
static bool is_whole(const ClusterNews *news)
{
    switch (news->body_case) {
    case CLUSTER_NEWS__BODY_POLICIES:
        for (size_t i = 0; i < news->policies->n_containers; i++)
            if (!news->policies->containers[i]->pod || !news->policies->containers[i]->policy)
                return false;
        return true;
    case CLUSTER_NEWS__BODY_PODS:
        for (size_t i = 0; i < news->pods->n_pods; i++)
            if (!news->pods->pods[i]->pod)
                return false;
        return true;
    case CLUSTER_NEWS__BODY_POD:
        return news->pod->pod != NULL;
    case CLUSTER_NEWS__BODY_FOUND:
        return news->found->pod != NULL;
    default:
        return news->body_case == CLUSTER_NEWS__BODY_CONTACT;
    }
}

static void on_news(int fd, short what, void *context)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct cluster *cluster = context;
    ProtobufCMessage *any = NULL;
    struct error err;
    const int result = channel_receive_as(&cluster->process.channel, &arena,
                                          &cluster_news__descriptor, &any, &err);
    const ClusterNews *news = (ClusterNews *)any;

    (void)fd;
    (void)what;
    if (result == -EAGAIN)
        return;
    if (result < 0 || !is_whole(news))
        stop_and_pause(cluster, "the process that talks to the API server has ended");
    else if (news->body_case == CLUSTER_NEWS__BODY_POLICIES)
        cluster_take_policies(cluster, news->policies);
    else if (news->body_case == CLUSTER_NEWS__BODY_PODS)
        cluster_take_pods(cluster, news->pods);
    else if (news->body_case == CLUSTER_NEWS__BODY_POD)
        cluster_take_pod(cluster, news->pod);
    else if (news->body_case == CLUSTER_NEWS__BODY_FOUND)
        cluster_take_found(cluster, news->found);
    else
        cluster_note_problem(cluster, news->contact[0] ? news->contact : NULL);
    cluster_review_pending(cluster);
}

static int read_secret(struct arena *arena, const char *path, char **out, struct error *err)
{
    SCOPED(scope_close) const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat st;
    size_t size = 0;

    if (fd < 0 || fstat(fd, &st) < 0)
        return error_set(err, errno, "cannot open %s: %m", path);
    if (!S_ISREG(st.st_mode) || st.st_uid != 0 || (st.st_mode & (S_IWGRP | S_IWOTH)))
        return error_set(err, EPERM,
                         "%s must be a file that only root can change; use chown and chmod", path);
    if (file_read_fd(arena, fd, MAX_FILE_KIB << 10, out, &size) < 0)
        return error_set(err, EIO, "%s cannot be read, or passes the limit of %d KiB", path,
                         MAX_FILE_KIB);
    while (size > 0 && isspace((unsigned char)(*out)[size - 1]))
        (*out)[--size] = '\0';
    return size > 0 ? 0 : error_set(err, ENODATA, "%s is empty", path);
}

static int read_access(struct arena *arena, ClusterAccess *access, struct error *err)
{
    if (read_secret(arena, access->source->token_file, &access->token, err) < 0 ||
        read_secret(arena, access->source->ca_file, &access->authorities, err) < 0)
        return error_result(err);
    for (const char *at = access->token; *at; at++)
        if (!isgraph((unsigned char)*at))
            return error_set(err, EINVAL, "%s must hold the token alone, on one line",
                             access->source->token_file);
    return 0;
}

static void start(struct cluster *cluster)
{
    struct daemon *daemon = cluster->daemon;
    struct error err;

    cluster->started_ms = clock_monotonic_ms();
    if (child_spawn(&cluster->process, daemon->image_fds[IMAGE_KUBERNETES], &err) < 0) {
        stop_and_pause(cluster, err.text);
        return;
    }
    cluster->on_news = daemon_watch(daemon, cluster->process.channel.fd, on_news, cluster);
    cluster->on_room = memory_or_abort(
        event_new(daemon->loop, cluster->process.channel.fd, EV_WRITE, on_room, cluster));
}

/* The files are read each time, since the kubelet replaces the token before it expires. */
static void supply(struct cluster *cluster)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    ClusterAccess access = CLUSTER_ACCESS__INIT;
    struct error err;

    access.source = cluster->daemon->local->cluster;
    if (read_access(&arena, &access, &err) < 0) {
        if (!cluster->lacks_access)
            cluster_note_problem(cluster, err.text);
        cluster->lacks_access = true;
        return;
    }
    cluster->lacks_access = false;
    if (!cluster->on_news && clock_monotonic_ms() >= cluster->start_at_ms)
        start(cluster);

    const uint64_t hash = cluster_hash(&access.base);

    if (cluster->on_news && MOVE(cluster->access_hash, hash) != hash)
        cluster_order(cluster, CLUSTER_ORDER(ACCESS, access, &access));
}

static void on_tick(int fd, short what, void *context)
{
    struct cluster *cluster = context;

    (void)fd;
    (void)what;
    if (evbuffer_get_length(cluster->orders) > MAX_BACKLOG)
        stop_and_pause(cluster, "the process that talks to the API server has stopped listening");
    supply(cluster);
    cluster_retry_policies(cluster);
    cluster_review_pending(cluster);
    cluster_survey(cluster);
}

static struct cluster *open_cluster(struct daemon *daemon)
{
    struct cluster *cluster = memory_or_abort(calloc(1, sizeof(*cluster)));

    cluster->daemon = daemon;
    cluster->process = CHILD_NONE;
    cluster->orders = memory_or_abort(evbuffer_new());
    cluster->tick = memory_or_abort(event_new(daemon->loop, -1, EV_PERSIST, on_tick, cluster));
    event_add(cluster->tick, &(struct timeval){ .tv_sec = TICK_S });
    return cluster;
}

void cluster_configure(struct daemon *daemon)
{
    if (!daemon->local->cluster) {
        cluster_close(daemon);
        for (struct client *client = daemon->clients; client; client = client->next)
            if (client->pending)
                attach_decide(client, MOVE(client->pending, NULL), NULL);
        return;
    }

    struct cluster *cluster = daemon->cluster = daemon->cluster ?: open_cluster(daemon);
    const uint64_t hash = cluster_hash(&daemon->local->cluster->base);

    if (MOVE(cluster->source_hash, hash) != hash)
        stop(cluster);
    cluster->start_at_ms = 0;
    supply(cluster);
}

void cluster_close(struct daemon *daemon)
{
    struct cluster *cluster = MOVE(daemon->cluster, NULL);

    if (!cluster)
        return;
    stop(cluster);
    daemon_unwatch(&cluster->tick);
    evbuffer_free(cluster->orders);
    cluster_forget_pods(cluster);
    arena_release(&cluster->unsaved_arena);
    free(cluster);
}
