/* agent/cli/project.h: what the names in a project's directory say about it. */
#pragma once
#include "policy/policy.h"

enum { PROJECT_MAX_ENTRIES = 50000 };

struct project_preset {
    const char *name;    /* with no prefix */
    const char *marker;  /* the name that called for it; from a table, so it is safe to print */
    const char *command; /* worth trying at the top of the project; or NULL */
    bool is_agent;
};

struct project {
    struct project_preset *presets;
    size_t preset_count;
    /* Both are hostile bytes, relative to the project and sorted. */
    struct policy_words env_files, env_links;
    bool is_cut_short; /* by PROJECT_MAX_ENTRIES */
};

/* Whether a file of that name is likely to hold a project's secrets. */
bool project_is_env_name(const char *name);

/* It opens nothing but directories, and follows no symlink beneath `directory`. */
int project_survey(struct arena *arena, const char *directory, struct project *out,
                   struct error *err);
