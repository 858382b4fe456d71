/* agent/daemon/journal_policies.c: keep the text of each policy that the log refers to. */
#include <string.h>

#include "agent/daemon/journal_state.h"
#include "agent/daemon/run.h"
#include "audit/policies.h"
#include "base/scope.h"

/* The hash becomes part of a path. */
static bool is_hash(const char *sha256)
{
    return sha256 && chain_is_hex(sha256, CHAIN_DIGITS);
}

/* Once for each segment is enough, since segments are dropped whole. */
void journal_note_policy(struct journal *journal, const char *sha256)
{
    if (!is_hash(sha256))
        return;

    struct chain_hash *recent =
        &journal->recent_policies[(sha256[0] * 31U + sha256[1]) % JOURNAL_RECENT_POLICIES];

    if (strcmp(recent->hex, sha256) == 0)
        return;
    memcpy(recent->hex, sha256, sizeof(recent->hex));
    policies_touch(journal->writer.directory, sha256);
}

static void prune(struct daemon *daemon, uint64_t max_bytes)
{
    struct journal *journal = daemon->journal;

    /* A sandbox that has been quiet for long has events still to come. */
    for (const struct run *run = daemon->runs; run; run = run->next)
        if (run->state && run->state->regime && is_hash(run->state->regime->policy_sha256))
            policies_touch(journal->writer.directory, run->state->regime->policy_sha256);
    journal->policy_bytes =
        policies_prune(journal->writer.directory, journal->dropped_ns, max_bytes);
    journal->is_prune_due = false;
}

void journal_prune_policies(struct daemon *daemon)
{
    if (daemon->journal->is_prune_due)
        prune(daemon, daemon->journal->budget.policy_bytes);
}

static int keep(struct daemon *daemon, const char *sha256, const void *bytes, size_t size,
                struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct journal *journal = daemon->journal;
    const uint64_t cost = policies_cost(size), room = journal->budget.policy_bytes;

    if (cost > room)
        return error_set(err, EFBIG, "%s has %zu bytes; raise audit.max_size", sha256, size);
    journal_prune_policies(daemon);
    /* A quarter more than is needed, so that the next does not list the directory again. */
    if (journal->policy_bytes + cost > room)
        prune(daemon, (room - cost) / 4 * 3);
    if (policies_write(journal->writer.directory, sha256, bytes, size, err) < 0)
        return error_result(err);
    journal->policy_bytes += cost;
    flusher_add_path(&journal->flusher, policies_path(&arena, journal->writer.directory, sha256));
    return 0;
}

void journal_keep_policy(struct daemon *daemon, const char *sha256, const void *bytes, size_t size)
{
    struct journal *journal = daemon->journal;
    struct error err;

    /* A power failure can leave the file short. */
    if (!is_hash(sha256) || policies_touch(journal->writer.directory, sha256) == (int64_t)size)
        return;
    if (keep(daemon, sha256, bytes, size, &err) == 0)
        journal->is_policy_failing = false;
    else if (!MOVE(journal->is_policy_failing, true))
        daemon_say("a policy's text is not kept: %s", err.text);
}
