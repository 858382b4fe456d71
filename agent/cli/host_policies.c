/* agent/cli/host_policies.c: find the host policies that would bind a sandbox started now. */
#include "agent/cli/host_policies.h"

#include "base/error.h"
#include "base/scope.h"
#include "config/config.h"
#include "protocol/channel.h"
#include "protocol/dial.h"
#include "sandbox/fleet.h"
#include "sandbox/layout.h"

enum { PATIENCE_S = 30 };

static const HostConfig *ask(struct arena *arena, const char *socket)
{
    SCOPED(channel_close) struct channel channel = { .fd = -1 };
    Message *reply = NULL;
    struct error err;

    if (dial_picketd(socket, PATIENCE_S, &channel.fd, &err) < 0 ||
        channel_send(channel.fd,
                     CHANNEL_MESSAGE(ASK_HOST_POLICIES, ask_host_policies, &(Empty)EMPTY__INIT),
                     NULL, 0, &err) < 0 ||
        channel_receive(&channel, arena, &reply, &err) < 0)
        return NULL;
    return reply->body_case == MESSAGE__BODY_HOST_POLICIES ? reply->host_policies : NULL;
}

int host_policies_find(struct arena *arena, const HostConfig **out, struct error *err)
{
    struct layout layout;
    HostConfig *config = NULL;

    if (layout_find(arena, &layout, err) < 0)
        return error_result(err);
    if ((*out = ask(arena, layout.socket)))
        return 0;
    if (config_load(arena, layout.config_dir, &config, err) < 0 ||
        fleet_recall(arena, layout.data_dir, config, &config, err) < 0)
        return error_result(err);
    *out = config;
    return 0;
}
