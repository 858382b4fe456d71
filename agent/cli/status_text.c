/* agent/cli/status_text.c: a host's status for people to read. */
#include "agent/cli/status_text.h"

#include <inttypes.h>

#include "agent/cli/print.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/scope.h"

#define SHORT_HASH "%.12s"

enum { LABEL_WIDTH = 11, MINUTE_S = 60, HOUR_S = 60 * MINUTE_S, DAY_S = 24 * HOUR_S };

struct page {
    FILE *out;
    struct arena *arena;
    uint64_t now_ns;
};

static void put(const struct page *page, const char *label, const char *text)
{
    print_line(page->out, "%-*s %s", LABEL_WIDTH, label, text);
}

static const char *age_of(const struct page *page, uint64_t time_ns)
{
    static const struct {
        uint64_t seconds;
        char letter;
    } units[] = { { DAY_S, 'd' }, { HOUR_S, 'h' }, { MINUTE_S, 'm' }, { 1, 's' } };
    const uint64_t age_s = time_ns < page->now_ns ? (page->now_ns - time_ns) / CLOCK_NS_PER_S : 0;
    size_t i = 0;

    while (i + 1 < COUNT_OF(units) && age_s < 2 * units[i].seconds)
        i++;
    return arena_printf(page->arena, "%" PRIu64 "%c ago", age_s / units[i].seconds,
                        units[i].letter);
}

static void put_feed(const struct page *page, const char *label, const char *heading,
                     const FeedStatus *feed)
{
    const char *contact = feed->contact_ns > 0 ? arena_printf(page->arena, "last good contact %s",
                                                              age_of(page, feed->contact_ns))
                                               : "no good contact since picketd started";

    put(page, label,
        feed->applied_ns > 0
            ? arena_printf(page->arena, "%sapplied %s", heading, age_of(page, feed->applied_ns))
            : "nothing has come yet");
    if (feed->source[0])
        put(page, "", arena_printf(page->arena, "from %s", feed->source));
    put(page, "",
        feed->failure_count == 0
            ? contact
            : arena_printf(page->arena, "%s; %" PRIu64 " failure%s", contact, feed->failure_count,
                           feed->failure_count == 1 ? "" : "s"));
    if (feed->problem[0])
        put(page, "", arena_printf(page->arena, "PROBLEM: %s", feed->problem));
}

static const char *line_of(struct arena *arena, const PolicyStatus *policy)
{
    if (!policy->sha256[0])
        return arena_printf(arena, "%s: not in force, so its pods cannot start", policy->name);
    return arena_printf(arena, SHORT_HASH " %s: %s, from the %s%s", policy->sha256, policy->name,
                        policy->is_staged ? "staged in audit mode" : "enforced", policy->from,
                        policy->entry_count > 1
                            ? arena_printf(arena, ", in %" PRIu32 " entries", policy->entry_count)
                            : "");
}

static void put_policies(const struct page *page, const char *label, const char *trouble,
                         PolicyStatus *const *policies, size_t count)
{
    if (count == 0)
        put(page, label, "none");
    for (size_t i = 0; i < count; i++) {
        put(page, i == 0 ? label : "", line_of(page->arena, policies[i]));
        if (policies[i]->problem[0])
            put(page, "", arena_printf(page->arena, "  %s: %s", trouble, policies[i]->problem));
    }
}

static const char *heading_of(struct arena *arena, const SandboxStatus *sandbox)
{
    const Container *container = sandbox->container;
    const char *text = arena_printf(arena, "%s%s%s, uid %" PRIu32, sandbox->id,
                                    sandbox->name[0] ? " " : "", sandbox->name, sandbox->owner);

    if (container && container->name[0])
        text = arena_printf(arena, "%s, container %s", text, container->name);
    else if (container)
        text = arena_printf(arena, "%s, container " SHORT_HASH, text, container->id);
    if (container && container->pod[0])
        text = arena_printf(arena, "%s, pod %s/%s", text, container->pod_namespace, container->pod);
    return text;
}

static void put_sandbox(const struct page *page, const char *label, const SandboxStatus *sandbox)
{
    const char *policy = arena_printf(
        page->arena, "  " SHORT_HASH " %s: %s by %s", sandbox->policy_sha256, sandbox->policy,
        sandbox->is_auditing ? "audited" : "enforced", sandbox->engine);

    for (size_t i = 0; i < sandbox->n_host_sha256; i++)
        policy = arena_printf(page->arena, "%s%s " SHORT_HASH, policy,
                              i == 0 ? "; under host policy" : ",", sandbox->host_sha256[i]);
    put(page, label, heading_of(page->arena, sandbox));
    put(page, "", policy);
    if (sandbox->lag[0])
        put(page, "", arena_printf(page->arena, "  LAGGING: %s", sandbox->lag));
}

void status_text_print(FILE *out, const HostStatus *status, uint64_t now_ns, bool is_whole)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct page page = { out, &arena, now_ns };
    const FeedStatus *bundle = status->bundle;

    put(&page, "Host", status->host);
    put(&page, "Picket", status->version);
    put(&page, "Engine",
        status->engine[0] ? status->engine : "NONE: no sandbox can start; picket doctor says why");
    put(&page, "Config", arena_printf(&arena, SHORT_HASH, status->config_sha256));
    if (status->awaited[0])
        put(&page, "", "WAITING: no sandbox may start until the first bundle has come");
    if (bundle)
        put_feed(&page, "Bundle",
                 arena_printf(&arena, SHORT_HASH " version %" PRIu64 ", ", bundle->sha256,
                              bundle->version),
                 bundle);
    if (status->cluster)
        put_feed(&page, "Cluster", "policies ", status->cluster);
    put_policies(&page, "Host policy", "STOPS SANDBOXES UNDER LANDLOCK", status->host_policies,
                 status->n_host_policies);
    put_policies(&page, "Containers", "LATEST TEXT REFUSED", status->container_policies,
                 status->n_container_policies);
    if (status->n_sandboxes == 0)
        put(&page, "Sandboxes", is_whole ? "none" : "none of yours");
    for (size_t i = 0; i < status->n_sandboxes; i++)
        put_sandbox(&page, i == 0 ? "Sandboxes" : "", status->sandboxes[i]);
}
