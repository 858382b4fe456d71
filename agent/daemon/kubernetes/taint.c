/* agent/daemon/kubernetes/taint.c: lift the taint that keeps pods off a node with no hook yet. */
#include "agent/daemon/kubernetes/taint.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/scope.h"

#define TAINT_KEY "picket.policy/starting"

enum { PATIENCE_S = 60 };

/* Reads the Node, or patches it. Either way the reply is the Node. */
static void begin(struct taint *taint, const char *patch)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct api_request request = { .path = arena_printf(&arena, "/api/v1/nodes/%s",
                                                              taint->api->access->source->node),
                                         .json_patch = patch,
                                         .patience_s = PATIENCE_S,
                                         .is_apart = true };

    taint->call = api_begin(taint->api, &request);
}

/* NULL if the node has no such taint. The test fails if the list has changed meanwhile. */
static const char *patch_for(struct arena *arena, const cJSON *node)
{
    const cJSON *taints = json_member(json_member(node, "spec"), "taints");
    int index = 0;

    for (const cJSON *each = taints ? taints->child : NULL; each; each = each->next, index++)
        if (strcmp(json_text(each, "key"), TAINT_KEY) == 0)
            return arena_printf(arena,
                                "[{\"op\":\"test\",\"path\":\"/spec/taints/%d/key\","
                                "\"value\":\"" TAINT_KEY "\"},"
                                "{\"op\":\"remove\",\"path\":\"/spec/taints/%d\"}]",
                                index, index);
    return NULL;
}

static void conclude(struct taint *taint)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(json_release) cJSON *node = NULL;
    struct error err;
    const bool has_failed = api_result(taint->call, &node, &err) < 0;
    const char *patch = has_failed ? NULL : patch_for(&arena, node);

    if (has_failed)
        taint->due_ms = clock_monotonic_ms() + api_pause_ms(taint->call, &taint->failures);
    api_end(&taint->call);
    taint->is_lifted = !has_failed && !patch;
    if (patch)
        begin(taint, patch);
    else
        uplink_note(taint->uplink, UPLINK_TAINT, has_failed ? err.text : NULL);
}

void taint_step(struct taint *taint)
{
    if (taint->call && api_is_done(taint->call))
        conclude(taint);
    if (taint->api->access->source->lifts_taint && taint->is_ready && !taint->is_lifted &&
        !taint->call && clock_monotonic_ms() >= taint->due_ms)
        begin(taint, NULL);
}
