/* policy/screen.h: judge a request by a policy's `rules`, which have the meaning that the Agent
 * Governance Toolkit gives them. They screen what is asked for; the kernel's rules are the
 * boundary. */
#pragma once
#include "policy/policy.h"

struct screen_decision {
    bool allowed;
    const char *action; /* "allow", "audit", "deny" or "block" */
    const char *rule;   /* its name, or NULL */
    const char *reason; /* this and `rule` are a file's own words: escape them for a terminal */
    struct policy_origin origin; /* of the deciding rule, or of defaults.action; else no file */
};

/* Judges the context {agent_id, action: "execute", code: the command line}. A policy with no
 * `screen` allows every command. */
struct screen_decision screen_command(struct arena *arena, const struct policy *policy,
                                      struct policy_words argv);
