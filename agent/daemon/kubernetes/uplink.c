/* agent/daemon/kubernetes/uplink.c: what this process tells picketd. */
#include "agent/daemon/kubernetes/uplink.h"

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "protocol/channel.h"

static const char *const errands[] = { [UPLINK_POLICIES] = "cannot follow PicketPolicy objects",
                                       [UPLINK_PODS] = "cannot follow this node's pods",
                                       [UPLINK_REPORT] = "cannot write this node's PicketNode",
                                       [UPLINK_TAINT] = "cannot lift this node's start-up taint" };

void uplink_send(const struct uplink *uplink, const ClusterNews *news)
{
    struct error err;

    if (channel_send_any(uplink->fd, &news->base, NULL, 0, &err) < 0)
        _exit(EXIT_FAILURE);
}

void uplink_note(struct uplink *uplink, enum uplink_errand errand, const char *problem)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    char *text = problem ? arena_printf(&arena, "%s: %s", errands[errand], problem) : "";

    uplink->failing = (uplink->failing & ~(1U << errand)) | (problem ? 1U << errand : 0);
    if (problem || !uplink->failing)
        uplink_send(uplink, UPLINK_NEWS(CONTACT, contact, text));
}
