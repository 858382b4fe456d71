/* agent/hook/ask.c: put one request to a picketd that is running. */
#include "agent/hook/ask.h"

#include "agent/hook/site.h"
#include "base/error.h"
#include "base/scope.h"
#include "protocol/dial.h"
#include "sandbox/record.h"

int ask_picketd(struct arena *arena, const struct site *site, Message *request, Message **out,
                struct error *err)
{
    SCOPED(channel_close) struct channel channel = { .fd = -1 };
    Message *reply = NULL;
    int result = dial_picketd(site->layout.socket, site->patience_s, &channel.fd, err);

    if (result == -ENOENT || result == -ECONNREFUSED)
        return error_set(err, -result, "no picketd is running at %s", site->layout.socket);
    /* Its words would have us remove the socket, but in a user namespace root has another uid. */
    if (result == -EPERM)
        return error_set(err, EPERM,
                         "the engine is rootless, or else root does not serve %s, so picketd "
                         "cannot be asked",
                         site->layout.socket);
    if (result == 0)
        result = channel_send(channel.fd, request, NULL, 0, err);
    /* A picketd that has hung up may have left its reason. */
    if (result == 0 || result == -EPIPE || result == -ECONNRESET)
        result = channel_receive(&channel, arena, &reply, err);
    if (result == -EAGAIN)
        return error_set(err, ETIMEDOUT, "picketd does not answer within %d s", site->patience_s);
    if (result == -EPIPE)
        return error_set(err, EPIPE, "picketd hung up with no answer");
    if (!reply)
        return error_result(err);
    *out = reply;
    return 0;
}

int ask_coverage(struct arena *arena, const struct site *site, const Coverage **out,
                 struct error *err)
{
    Empty empty = EMPTY__INIT;
    Message *reply = NULL;

    if (ask_picketd(arena, site, CHANNEL_MESSAGE(SURVEY, survey, &empty), &reply, err) < 0)
        return error_result(err);
    if (reply->body_case == MESSAGE__BODY_FAILURE)
        return error_set(err, EPERM, "picketd refuses this caller: %s", reply->failure->text);
    if (reply->body_case != MESSAGE__BODY_COVERAGE)
        return error_set(err, EPROTO, "picketd's reply is no survey");
    if (!reply->coverage->config)
        reply->coverage->config = RECORD_NEW(arena, HostConfig, host_config);
    *out = reply->coverage;
    return 0;
}
