/* agent/daemon/resolver/report.c: the resolver's line to the supervisor. */
#include <errno.h>
#include <sys/socket.h>

#include "agent/daemon/resolver/resolver.h"
#include "base/error.h"
#include "protocol/channel.h"

/* Returns the word, or -1 if none is waiting. A supervisor that has gone refuses everything. */
static int hear(struct resolver *resolver, int flags)
{
    uint8_t word = RESOLVER_WORD__REFUSED;
    const ssize_t got = recv(CHILD_FD, &word, sizeof(word), flags);

    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return -1;
    if (got <= 0 || word == RESOLVER_WORD__FINISH) {
        if (!resolver->is_finishing || got <= 0)
            event_base_loopbreak(resolver->loop);
        resolver->is_finishing = got > 0;
    }
    return word;
}

ResolverWord resolver_report(struct resolver *resolver, const ResolverReport *report)
{
    struct error err;
    int word = -1;

    if (channel_send_any(CHILD_FD, &report->base, NULL, 0, &err) < 0)
        return RESOLVER_WORD__REFUSED;
    while (word < 0 || word == RESOLVER_WORD__FINISH)
        word = hear(resolver, 0);
    return (ResolverWord)word;
}

void resolver_report_drop(struct resolver *resolver, ResolverReport__Kind kind)
{
    ResolverReport report = RESOLVER_REPORT__INIT;

    report.kind = kind;
    resolver_report(resolver, &report);
}

void resolver_on_supervisor(int fd, short what, void *context)
{
    (void)fd;
    (void)what;
    hear(context, MSG_DONTWAIT);
}
