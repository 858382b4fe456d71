/* agent/daemon/daemon.c: the supervisor's log and its watches. */
#include "agent/daemon/daemon.h"

#include <stdarg.h>

#include "base/scope.h"
#include "base/text.h"

void daemon_say(const char *fmt, ...)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    char line[sizeof(((struct error *)NULL)->text)];
    va_list args;

    va_start(args, fmt);
    vsnprintf(line, sizeof(line), fmt, args);
    va_end(args);
    fprintf(stderr, "picketd: %s\n", text_for_terminal(&arena, line));
}

void daemon_arm(struct event *watch)
{
    if (event_add(watch, NULL) < 0)
        error_abort("cannot watch a descriptor");
}

struct event *daemon_watch(struct daemon *daemon, int fd, event_callback_fn callback, void *context)
{
    struct event *watch =
        memory_or_abort(event_new(daemon->loop, fd, EV_READ | EV_PERSIST, callback, context));

    daemon_arm(watch);
    return watch;
}

void daemon_unwatch(struct event **watch)
{
    if (*watch)
        event_free(MOVE(*watch, NULL));
}
