/* agent/daemon/run_screen.c: act on what a policy's `rules` made of the command. */
#include "agent/daemon/journal.h"
#include "agent/daemon/run.h"

bool run_is_screened_out(const struct run *run)
{
    const Screening *screening = run->compiled ? run->compiled->screening : NULL;

    return screening && !screening->is_allowed && !screening->is_spared;
}

void run_emit_screening(struct run *run)
{
    const Screening *screening = run->compiled->screening;
    const struct event_words given = { (const char *const *)run->spec->argv, run->spec->n_argv };

    if (!screening || given.count == 0)
        return;

    const struct event_words argv = run_mask(&run->launch_arena, run, given, false);

    run_emit(run,
             (struct audit_event){ .kind = EVENT_EXEC,
                                   .op = "command",
                                   .verdict = screening->is_allowed      ? EVENT_ALLOWED
                                              : run_is_screened_out(run) ? EVENT_DENIED
                                                                         : EVENT_WOULD_DENY,
                                   .target = argv.items[0],
                                   .name = screening->name[0] ? screening->name : NULL,
                                   .rule = screening->rule,
                                   .reason = "rules",
                                   .host_policy = screening->host[0] ? screening->host : NULL,
                                   .count = 1,
                                   .pid = (uint32_t)run->client->peer.pid,
                                   .has_uid = true,
                                   .uid = run_user(run)->uid,
                                   .argv = argv,
                                   .detail = screening->reason[0] ? screening->reason : NULL });
}

void run_turn_away(struct run *run)
{
    const Compiled *compiled = run->compiled;
    const Screening *screening = compiled->screening;
    Finished finished = FINISHED__INIT;
    Exited exited = EXITED__INIT;

    journal_keep_policy(run->daemon, run->state->regime->policy_sha256, compiled->policy_text.data,
                        compiled->policy_text.len);
    run_emit_screening(run);
    exited.how = EXITED__HOW__NOT_EXECUTABLE;
    exited.status = INIT_STATUS_NOT_EXECUTABLE;
    exited.text = arena_printf(&run->launch_arena, "%s: the command is refused%s%s%s%s: %s",
                               screening->rule, screening->name[0] ? " by the rule " : "",
                               screening->name, screening->host[0] ? " under the host policy " : "",
                               screening->host, screening->reason);
    finished.exited = &exited;
    client_dismiss(run->client, CHANNEL_MESSAGE(FINISHED, finished, &finished));
}
