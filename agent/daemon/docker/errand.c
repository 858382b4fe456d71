/* agent/daemon/docker/errand.c: keep in touch with the supervisor. */
#include "agent/daemon/docker/errand.h"

#include <poll.h>

#include "agent/daemon/child.h"
#include "base/error.h"
#include "base/scope.h"

void errand_report(const struct errand *errand, DockerReport__Kind kind, const char *text)
{
    DockerReport report = DOCKER_REPORT__INIT;
    struct error unheard;

    report.kind = kind;
    report.text = (char *)text;
    if (!errand->is_orphaned)
        channel_send_any(CHILD_FD, &report.base, NULL, 0, &unheard);
}

int errand_heed(struct errand *errand, int patience_ms, struct error *err)
{
    char word;

    if (!errand->is_dismissed && !errand->is_orphaned &&
        poll(&(struct pollfd){ .fd = CHILD_FD, .events = POLLIN }, 1, patience_ms) > 0) {
        errand->is_dismissed = read(CHILD_FD, &word, 1) == 1;
        errand->is_orphaned = !errand->is_dismissed;
    }
    return errand->is_dismissed || errand->is_orphaned
               ? error_set(err, ECANCELED, "the run is over")
               : 0;
}
