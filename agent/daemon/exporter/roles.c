/* agent/daemon/exporter/roles.c: what the jobs of an exporter's process have in common. */
#include "agent/daemon/exporter/roles.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "sandbox/identity.h"

enum { NOBODY = 65534, MAX_MEMORY = 512 << 20, MAX_FILES = 512 };

int role_settle(struct error *err)
{
    const pid_t supervisor = getppid();
    Identity nobody = IDENTITY__INIT;

    nobody.uid = nobody.gid = NOBODY;
    setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_MEMORY, MAX_MEMORY });
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ MAX_FILES, MAX_FILES });
    if (identity_become(&nobody, 0, err) < 0)
        return error_result(err);
    /* Only now, since a change of user clears it. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != supervisor)
        return error_set(err, ESRCH, "picketd has gone");
    return 0;
}

int role_take_order(struct channel *channel, struct arena *arena, struct feed *feed,
                    ExportOrder **out, struct error *err)
{
    ProtobufCMessage *any = NULL;

    if (channel_receive_as(channel, arena, &export_order__descriptor, &any, err) < 0)
        return error_result(err);

    ExportOrder *order = (ExportOrder *)any;

    /* With no room for the descriptor, the stretch is left for the next order. */
    feed->fd = channel->fd_count > 0 ? channel->fds[0] : -1;
    feed->end = feed->fd >= 0 ? order->end : order->offset;
    feed->is_closed = order->is_closed;
    feed->place = (struct feed_place){ .offset = order->offset, .next_seq = order->next_seq };
    *out = order;
    return 0;
}

int role_report(const struct channel *channel, const struct feed_place *place, ExportReport *report,
                struct error *err)
{
    if (place) {
        report->offset = place->offset;
        report->next_seq = place->next_seq;
    }
    return channel_send_any(channel->fd, &report->base, NULL, 0, err);
}
