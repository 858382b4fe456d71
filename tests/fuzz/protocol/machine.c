/* tests/fuzz/protocol/machine.c: stand-ins for the kernel, the disk and picketd's children. */
#include "tests/fuzz/protocol/machine.h"

#include <string.h>
#include <sys/eventfd.h>

#include "agent/daemon/debris.h"
#include "agent/daemon/journal.h"
#include "agent/daemon/rebind.h"
#include "agent/daemon/regime.h"
#include "base/scope.h"
#include "base/text.h"
#include "engine/openings.h"
#include "sandbox/cgroup_limit.h"
#include "sandbox/identity.h"
#include "sandbox/record.h"

#pragma clang diagnostic ignored "-Wunused-parameter"

enum { CALLER_UID = 4242 };

struct confinement {
    struct arena arena;
    struct table table;
};

static const struct script *followed;

void machine_follow(const struct script *script)
{
    followed = script;
}

/* ---- Other processes ---- */

int peer_identify(struct arena *arena, int socket_fd, const CgroupHome *cgroups, struct peer *out,
                  struct error *err)
{
    out->identity = RECORD_NEW(arena, Identity, identity);
    out->identity->uid = CALLER_UID;
    out->cgroup = "/caller";
    return 0;
}

int child_spawn(struct child *child, int image_fd, struct error *err)
{
    return 0;
}

int child_ask(struct child *child, int image_fd, const ProtobufCMessage *job, const int *fds,
              size_t fd_count, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const CompileJob *compile = job->descriptor == &compile_job__descriptor ? (void *)job : NULL;
    int ends[2];

    record_pack(&arena, job);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0)
        abort();
    script_send(ends[1], followed->parts[!compile        ? SCRIPT_RESOLVED
                                         : compile->live ? SCRIPT_RECOMPILED
                                                         : SCRIPT_COMPILED]);
    close(ends[1]);
    *child = (struct child){ .channel = { .fd = ends[0] }, .pidfd = -1 };
    return 0;
}

static int start_nothing(struct provider_box *box, struct error *err)
{
    return 0;
}

static void release_nothing(struct provider_box *box)
{
}

int run_prepare(struct run *run, struct error *err)
{
    static const struct provider provider = { "local", .start = start_nothing,
                                              .release = release_nothing };

    if (run->state->user->uid != CALLER_UID)
        abort();
    record_pack(&run->launch_arena, &run->compiled->plan->base);
    run->provider = &provider;
    return run_start(run, err);
}

int run_docker_begin(struct run *run, ContainerShape *shape, struct error *err)
{
    return error_set(err, ENOENT, "there is no Docker");
}

/* A query is waiting, which starts the resolver. */
int run_resolver_open(struct run *run, int mount_namespace_fd, int network_namespace_fd,
                      struct error *err)
{
    run->resolver.rules = regime_names(&run->arena, run->state->regime);
    run->resolver.fds[0] = eventfd(1, 0);
    run_resolver_tick(run);
    return 0;
}

void rebind_one(struct run *run)
{
}

void identity_borrow(const Identity *user)
{
}

/* ---- The disk ---- */

char *journal_append(struct arena *arena, struct daemon *daemon, struct audit_event *event)
{
    char *line = event_to_json(arena, event);

    if (!text_is_utf8(line) || strpbrk(line, "\n\x1b") || event->owner != CALLER_UID)
        abort();
    return line;
}

void journal_keep_policy(struct daemon *daemon, const char *sha256, const void *bytes, size_t size)
{
    if (sha256[strspn(sha256, "0123456789abcdef")] != '\0')
        abort();
}

int record_save(int dir_fd, const char *name, const ProtobufCMessage *message, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };

    memory_or_abort(record_copy(&arena, message));
    return 0;
}

void debris_clear(struct daemon *daemon, const char *id)
{
}

int image_install(enum image which, const char *path, struct error *err)
{
    abort();
}

void daemon_say(const char *fmt, ...)
{
}

/* ---- The kernel ---- */

const struct proof *host_prove(struct daemon *daemon, enum probe probe)
{
    return &daemon->proofs[probe];
}

Diagnosis *host_diagnose(struct arena *arena, struct daemon *daemon)
{
    return RECORD_NEW(arena, Diagnosis, diagnosis);
}

int cgroup_limit(const struct cgroup *cgroup, const Resources *resources, struct error *err)
{
    return 0;
}

int engine_replace(struct engine *engine, struct confinement *confinement,
                   const struct engine_change *change, struct error *err)
{
    const struct table *table = &change->table;

    confinement->table = (struct table){ arena_copy(&confinement->arena, table->cells,
                                                    table->count * sizeof(*table->cells)),
                                         table->count };
    return 0;
}

int engine_confine(struct engine *engine, const struct engine_request *request,
                   struct confinement **out, struct error *err)
{
    *out = memory_or_abort(calloc(1, sizeof(**out)));
    return engine_replace(engine, *out, &(struct engine_change){ .table = request->table }, err);
}

struct table engine_table(const struct confinement *confinement)
{
    return confinement->table;
}

void engine_drain(struct engine *engine, struct confinement *confinement)
{
}

void engine_release(struct engine *engine, struct confinement *confinement)
{
    if (confinement)
        arena_release(&confinement->arena);
    free(confinement);
}

size_t openings_count(const struct confinement *confinement)
{
    return 0;
}

uint32_t openings_asker(const struct engine *engine, const struct confinement *confinement,
                        bool is_tcp, uint16_t port)
{
    return 0;
}

int openings_add(struct engine *engine, struct confinement *confinement,
                 const struct opening_request *request)
{
    for (size_t i = 0; i < request->port_count; i++)
        if (request->ports[i].low > request->ports[i].high)
            return -ENOSPC;
    return 0;
}

const char *openings_name(struct arena *arena, const struct engine *engine,
                          const struct confinement *confinement, const struct endpoint *endpoint)
{
    return "api.test";
}
