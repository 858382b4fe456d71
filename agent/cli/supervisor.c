/* agent/cli/supervisor.c: reach picketd. */
#include "agent/cli/supervisor.h"

#include <poll.h>
#include <stdbool.h>
#include <string.h>

#include "agent/cli/spawn.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "protocol/dial.h"
#include "sandbox/layout.h"

enum {
    FIRST_PAUSE_MS = 2,
    LAST_PAUSE_MS = 4096,
};

static bool is_unanswered(int result)
{
    return result == -ENOENT || result == -ECONNREFUSED;
}

/* The holder of the lock may be starting or leaving, so each round starts a picketd afresh. */
static int start_and_connect(const struct layout *layout, int *out_fd, struct error *err)
{
    for (int pause_ms = FIRST_PAUSE_MS; pause_ms <= LAST_PAUSE_MS; pause_ms *= 2) {
        if (spawn_supervisor(layout, err) < 0)
            return error_result(err);

        const int result = dial_picketd(layout->socket, 0, out_fd, err);

        if (!is_unanswered(result))
            return result;
        poll(NULL, 0, pause_ms);
    }
    return error_set(err, ECONNREFUSED, "picketd was started but does not answer at %s; see %s",
                     layout->socket, layout->log);
}

static int reach(const struct layout *layout, int *out_fd, struct error *err)
{
    const int result = dial_picketd(layout->socket, 0, out_fd, err);
    const char *root = getenv("PICKET_ROOT");

    if (!is_unanswered(result))
        return result;
    if (geteuid() == 0)
        return start_and_connect(layout, out_fd, err);
    return error_set(err, -result,
                     "no picketd is running at %s, and only root can start one; run this command "
                     "under sudo, or leave `sudo picketd` running%s",
                     layout->socket,
                     root && root[0] ? " with the same PICKET_ROOT"
                                     : " (as a service: `sudo systemctl enable --now picketd`)");
}

int supervisor_ask(Message *request, const int *fds, size_t fd_count, struct channel *out,
                   struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(scope_close) int fd = -1;
    struct layout layout;

    if (layout_find(&arena, &layout, err) < 0 || reach(&layout, &fd, err) < 0)
        return error_result(err);

    const int sent = channel_send(fd, request, fds, fd_count, err);

    if (sent < 0 && sent != -EPIPE && sent != -ECONNRESET)
        return sent;
    *out = (struct channel){ .fd = MOVE(fd, -1) };
    return 0;
}

int supervisor_call(struct arena *arena, Message *request, Message__BodyCase expected,
                    Message **out, struct error *err)
{
    int result = -EPIPE;

    for (int tries = 0; result == -EPIPE && tries < SUPERVISOR_TRIES; tries++) {
        SCOPED(channel_close) struct channel channel = { .fd = -1 };

        result = supervisor_ask(request, NULL, 0, &channel, err)
                     ?: channel_receive(&channel, arena, out, err);
    }
    if (result != 0)
        return result == -EPIPE ? error_set(err, EPIPE, SUPERVISOR_SILENT) : result;
    if ((*out)->body_case == MESSAGE__BODY_FAILURE)
        return error_set(err, EIO, "%s", (*out)->failure->text);
    return (*out)->body_case == expected ? 0
                                         : error_set(err, EPROTO, "picketd's reply is out of turn");
}
