/* agent/daemon/courier_report.h: tell the log and stderr what became of a bundle. */
#pragma once
#include "agent/daemon/daemon.h"
#include "protocol/bundle.pb-c.h"

enum { COURIER_REMEMBERED = 16 };

/* The latest refusals that the log has been told of. Ready for use when zeroed. */
struct courier_told {
    uint64_t marks[COURIER_REMEMBERED];
    size_t count;
};

/* Both log an event. A refusal that is among `told` is passed over. */
void courier_report_applied(struct daemon *daemon, const char *server,
                            const BundleVerdict *verdict);
void courier_report_refused(struct daemon *daemon, const char *server, const BundleVerdict *verdict,
                            struct courier_told *told);

/* A refusal, in a sentence. */
char *courier_report_text(struct arena *arena, const char *server, const BundleVerdict *verdict);
