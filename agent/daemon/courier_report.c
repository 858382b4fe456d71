/* agent/daemon/courier_report.c: tell the log and stderr what became of a bundle. */
#include "agent/daemon/courier_report.h"

#include <inttypes.h>
#include <sodium/crypto_shorthash.h>

#include "agent/daemon/journal.h"
#include "base/scope.h"
#include "sandbox/record.h"

static void log_event(struct arena *arena, struct daemon *daemon, const char *server,
                      const BundleVerdict *verdict)
{
    const bool is_refusal = verdict->reason[0];
    struct audit_event event = {
        .kind = EVENT_LIFECYCLE,
        .op = is_refusal ? "bundle-refused" : "bundle-applied",
        .target = server,
        .name = verdict->name[0] ? verdict->name : NULL,
        .reason = is_refusal ? verdict->reason : NULL,
        .count = 1,
        .bundle_version = verdict->version,
        .detail = verdict->sha256[0]
                      ? arena_printf(arena, "%s (SHA-256 %s)", verdict->detail, verdict->sha256)
                      : verdict->detail,
    };

    journal_append(arena, daemon, &event);
}

void courier_report_applied(struct daemon *daemon, const char *server, const BundleVerdict *verdict)
{
    SCOPED(arena_release) struct arena arena = { 0 };

    log_event(&arena, daemon, server, verdict);
    daemon_say("the bundle %s version %" PRIu64 " from %s is in force", verdict->name,
               verdict->version, server);
}

char *courier_report_text(struct arena *arena, const char *server, const BundleVerdict *verdict)
{
    return arena_printf(arena, "refused the bundle at %s: %s", server, verdict->detail);
}

void courier_report_refused(struct daemon *daemon, const char *server, const BundleVerdict *verdict,
                            struct courier_told *told)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const ProtobufCBinaryData packed = record_pack(&arena, &verdict->base);
    uint64_t mark;

    crypto_shorthash((uint8_t *)&mark, packed.data, packed.len,
                     (const uint8_t[crypto_shorthash_KEYBYTES]){ 0 });
    for (size_t i = 0; i < COURIER_REMEMBERED; i++)
        if (told->marks[i] == mark)
            return;
    told->marks[told->count++ % COURIER_REMEMBERED] = mark;
    log_event(&arena, daemon, server, verdict);
    daemon_say("%s", courier_report_text(&arena, server, verdict));
}
