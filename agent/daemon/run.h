/* agent/daemon/run.h: one sandbox, from a client's request until nothing of it is left.
 *
 *   compiling -> preparing -> running -> ending
 *
 * A failure in any phase leads to ending, which waits for the cgroup to empty. */
#pragma once
#include "agent/daemon/client.h"
#include "audit/event.h"
#include "policy/names.h"
#include "protocol/compiler.pb-c.h"
#include "protocol/resolver.pb-c.h"
#include "providers/provider.h"

#define RUN_STATE_FILE "state"
#define RUN_DENIALS_FILE "denials"

enum run_phase { RUN_COMPILING, RUN_PREPARING, RUN_RUNNING, RUN_ENDING };

enum { RUN_REPORT_KINDS = RESOLVER_REPORT__KIND__TOO_MANY + 1 };

struct run_resolver {
    struct name_rules rules;
    int mount_namespace_fd, network_namespace_fd; /* whose resolv.conf and network it uses */
    int fds[RESOLVER_SOCKETS];
    struct child process;
    struct event *on_query[RESOLVER_SOCKETS], *on_report;
    uint64_t drops[RUN_REPORT_KINDS]; /* not yet in an event */
    uint64_t finish_by_ms;            /* 0 until the sandbox has ended */
};

#define RUN_RESOLVER_NONE                                                                          \
    ((struct run_resolver){ .mount_namespace_fd = -1,                                              \
                            .network_namespace_fd = -1,                                            \
                            .fds = { -1, -1, -1, -1 },                                             \
                            .process = CHILD_NONE })

struct run {
    struct run *next;
    struct daemon *daemon;
    struct client *client; /* NULL once it has gone, and for an adopted sandbox */
    struct arena arena;
    enum run_phase phase;
    uint32_t caller_uid;
    SandboxState *state;
    int state_fd, denials_fd;

    /* Until the start. */
    const SandboxSpec *spec; /* the client's */
    struct arena launch_arena;
    struct child compiler;
    Compiled *compiled;

    const struct provider *provider;
    struct provider_box box;
    struct cgroup cgroup;
    struct confinement *confinement;
    size_t table_cells;
    int seccomp_fd;
    struct run_resolver resolver;

    struct event *on_message, *on_exit, *on_seccomp, *on_retry;
    unsigned retry_us;
    bool has_started, was_overdue;
    const char *failure;
    Exited *exited;
    uint64_t unsent_count; /* attempts whose events the client was too far behind to be sent */
};

/* run.c */
struct run *run_new(struct daemon *daemon);
void run_begin(struct client *client, const SandboxSpec *spec);
void run_lose_client(struct run *run);

/* run_start.c: the rest follows when the init is ready. */
int run_prepare(struct run *run, struct error *err);

/* run_end.c: each may free the run. */
void run_fail(struct run *run, const char *text);
void run_end(struct run *run);
void run_tick(struct run *run);

/* Kills what is in the sandbox, and blocks for a moment until it has gone. */
void run_await_kill(struct run *run);

/* For a supervisor that is leaving: a running sandbox carries on, and any other ends. */
void run_leave(struct run *run);

/* run_adopt.c: takes over what an earlier supervisor left running, and clears away the rest. */
void run_adopt_all(struct daemon *daemon);

/* run_resolver.c: for a sandbox that is confined. Opening takes over the two descriptors. */
int run_resolver_open(struct run *run, int mount_namespace_fd, int network_namespace_fd,
                      struct error *err);
void run_resolver_tick(struct run *run);
void run_resolver_close(struct run_resolver *resolver);

/* False while the resolver is still reporting the last queries. It calls run_end() when done. */
bool run_resolver_finish(struct run *run);

/* run_events.c */
extern const struct engine_listener run_listener;
void run_emit(struct run *run, struct audit_event event);
void run_emit_unsent(struct run *run);

/* These fill in an event's rule, and its reason unless it has one; and who a waiting thread is. */
void run_describe_rule(const struct run *run, uint32_t number, struct audit_event *event);
void run_describe_thread(struct arena *arena, const struct run *run, uint32_t thread,
                         struct audit_event *event);
void run_on_seccomp(int fd, short what, void *context);
const char *run_engine_name(const struct run *run);
