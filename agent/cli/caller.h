/* agent/cli/caller.h: who is asking, from where, and with what environment. */
#pragma once
#include "agent/cli/account.h"
#include "policy/policy.h"

struct options;

struct caller {
    const struct account *account;     /* whom root acts for; NULL for the caller itself */
    struct policy_words environment;   /* with that account's HOME, USER and LOGNAME */
    const char *home;                  /* or NULL */
    const char *directory, *workspace; /* absolute and real */

    /* To read a policy again as a container would; otherwise NULL. */
    const struct policy_view *view;
    const struct policy *sources;
};

int caller_find(struct arena *arena, const struct options *options, struct caller *out,
                struct error *err);

/* Refuses a workspace of "/" or the home, for use when nobody chose it. */
int caller_check_workspace(const struct caller *caller, struct error *err);

/* `file` is NULL for the empty policy. */
int caller_load_policy(struct arena *arena, const struct caller *caller,
                       const struct options *options, const char *file, struct policy *out,
                       struct error *err);
