/* agent/daemon/server.c: be the one supervisor of an installation, and serve its socket. */
#include "agent/daemon/server.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "agent/daemon/configure.h"
#include "agent/daemon/debris.h"
#include "agent/daemon/descriptors.h"
#include "agent/daemon/export.h"
#include "agent/daemon/journal.h"
#include "agent/daemon/run.h"
#include "base/clock.h"
#include "base/scope.h"
#include "engine/openings.h"

#define LOCK_FILE "picketd.pid"

enum { LOCK_PAUSE_US = 20000, LOCK_PATIENCE_MS = 100000, SOCKET_MODE = 0666, PID_FILE_MODE = 0600 };

static struct sockaddr_un address_of(const struct server *server)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };

    snprintf(address.sun_path, sizeof(address.sun_path), "%s", server->daemon->layout.socket);
    return address;
}

static bool is_served(const struct server *server)
{
    SCOPED(scope_close)
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const struct sockaddr_un address = address_of(server);

    return connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0;
}

/* The file is root's alone, since whoever can open it can lock it. */
int server_lock(struct server *server, struct error *err)
{
    const char *run_dir = server->daemon->layout.run_dir;
    const uint64_t deadline_ms = clock_monotonic_ms() + LOCK_PATIENCE_MS;
    SCOPED(scope_close)
    int fd = openat(server->daemon->run_dir_fd, LOCK_FILE,
                    O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, PID_FILE_MODE);

    if (fd < 0)
        return error_set(err, errno, "cannot open %s/" LOCK_FILE ": %m", run_dir);
    /* Not flock(), which a child would go on holding between its fork and its exec. */
    while (lockf(fd, F_TLOCK, 0) < 0) {
        if (is_served(server))
            return error_set(err, EEXIST, "another picketd is already running in %s", run_dir);
        if (clock_monotonic_ms() > deadline_ms)
            return error_set(err, EBUSY,
                             "another picketd holds %s/" LOCK_FILE " and does not answer; end it",
                             run_dir);
        usleep(LOCK_PAUSE_US);
    }
    if (ftruncate(fd, 0) < 0 || dprintf(fd, "%d\n", getpid()) < 0)
        return error_set(err, errno, "cannot write %s/" LOCK_FILE ": %m", run_dir);
    server->lock_fd = MOVE(fd, -1);
    server->spare_fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    return 0;
}

int server_listen(struct server *server, struct error *err)
{
    const struct sockaddr_un address = address_of(server);
    const mode_t mask = umask(~SOCKET_MODE & ACCESSPERMS);
    struct stat st;

    unlink(address.sun_path);
    server->socket_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    const int bound = bind(server->socket_fd, (const struct sockaddr *)&address, sizeof(address));

    umask(mask);
    if (bound < 0 || listen(server->socket_fd, SOMAXCONN) < 0 || stat(address.sun_path, &st) < 0)
        return error_set(err, errno, "cannot listen at %s: %m", address.sun_path);
    server->socket_inode = st.st_ino;
    return 0;
}

static bool has_socket(const struct server *server)
{
    struct stat st;

    return stat(server->daemon->layout.socket, &st) == 0 && st.st_ino == server->socket_inode;
}

/* Returns whether a client could be taken off the queue. */
static bool turn_away(struct server *server)
{
    Failure failure = FAILURE__INIT;
    struct error err;

    scope_close(&server->spare_fd);

    const int client_fd = accept4(server->socket_fd, NULL, NULL, SOCK_CLOEXEC);

    descriptors_lacking(&err);
    failure.text = err.text;
    channel_send_small(client_fd, CHANNEL_MESSAGE(FAILURE, failure, &failure));
    scope_close(&client_fd);
    server->spare_fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    return client_fd >= 0;
}

static void on_connection(int fd, short what, void *context)
{
    struct server *server = context;
    struct daemon *daemon = server->daemon;
    const int client_fd = accept4(fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

    (void)what;
    daemon->last_busy_ms = clock_monotonic_ms();
    if (client_fd >= 0)
        client_accept(daemon, client_fd);
    else if (error_is_shortage(errno) && !(errno == EMFILE && turn_away(server)))
        event_del(server->connections); /* until the next tick, or the loop would spin */
}

static void on_denials(int fd, short what, void *context)
{
    (void)fd;
    (void)what;
    engine_read(context);
}

/* Without it, the hook would refuse the next container, a scrape would fail, and no policy would
 * come. */
static bool is_needed(struct daemon *daemon)
{
    return daemon->config->n_containers > 0 || daemon->config->bundle || daemon->config->cluster ||
           daemon->exports->metrics[0] || export_has_work(daemon);
}

static void reap(void)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

static void on_tick(int fd, short what, void *context)
{
    struct server *server = context;
    struct daemon *daemon = server->daemon;
    const uint64_t now_ms = clock_monotonic_ms();

    (void)fd;
    (void)what;
    daemon_arm(server->connections);
    reap(); /* with no memory for its pipe, the loop misses a signal */
    debris_retry(daemon);
    run_keep_spare(daemon);
    engine_sweep(daemon->engine);
    for (struct run *run = daemon->runs, *next; run; run = next) {
        next = run->next;
        run_tick(run);
    }
    engine_retire_inference(daemon->engine);
    openings_expire(daemon->engine);
    journal_tick(daemon);
    export_tick(daemon);
    if (daemon->runs || daemon->clients)
        daemon->last_busy_ms = now_ms;
    else if (server->is_on_demand &&
             ((now_ms - daemon->last_busy_ms > DAEMON_IDLE_MS && !is_needed(daemon)) ||
              !has_socket(server)))
        event_base_loopbreak(daemon->loop);
}

static void on_signal(int number, short what, void *context)
{
    struct daemon *daemon = context;

    (void)what;
    if (number == SIGCHLD) {
        reap();
    } else if (number == SIGHUP) {
        configure_reload(daemon);
    } else {
        event_base_loopbreak(daemon->loop);
    }
}

void server_serve(struct server *server)
{
    static const int signals[] = { SIGTERM, SIGINT, SIGHUP, SIGCHLD };
    struct daemon *daemon = server->daemon;
    SCOPED(daemon_unwatch)
    struct event *denials =
        daemon_watch(daemon, engine_denial_fd(daemon->engine), on_denials, daemon->engine);
    SCOPED(daemon_unwatch)
    struct event *tick = memory_or_abort(event_new(daemon->loop, -1, EV_PERSIST, on_tick, server));
    struct event *handlers[COUNT_OF(signals)];
    sigset_t none;

    server->connections = daemon_watch(daemon, server->socket_fd, on_connection, server);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        handlers[i] = memory_or_abort(evsignal_new(daemon->loop, signals[i], on_signal, daemon));
        evsignal_add(handlers[i], NULL);
    }
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    event_add(tick, &(struct timeval){ .tv_usec = (suseconds_t)DAEMON_TICK_MS * 1000 });
    daemon->last_busy_ms = clock_monotonic_ms();
    event_base_dispatch(daemon->loop);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        daemon_unwatch(&handlers[i]);
    daemon_unwatch(&server->connections);
}

void server_close(struct server *server)
{
    struct daemon *daemon = server->daemon;

    if (server->lock_fd < 0)
        return;
    if (has_socket(server))
        unlink(daemon->layout.socket);
    scope_close(&server->socket_fd);
    scope_close(&server->spare_fd);
    child_end(&daemon->spare_compiler);
    configure_stop_services(daemon);
    while (daemon->runs)
        run_leave(daemon->runs);
    while (daemon->clients)
        client_free(daemon->clients);
    debris_close(daemon);
    /* Without a journal, the host was never opened. */
    if (daemon->journal) {
        host_close(daemon);
        journal_close(daemon);
        daemon->journal = NULL;
        export_close(daemon);
    }
    /* Emptied and not removed: the next supervisor may have it open already. */
    if (ftruncate(server->lock_fd, 0) < 0)
        daemon_say("cannot empty " LOCK_FILE ": %m");
    scope_close(&server->lock_fd);
}
