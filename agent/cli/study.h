/* agent/cli/study.h: a policy, compiled as `run` would compile it from here. */
#pragma once
#include "agent/cli/caller.h"
#include "policy/explain.h"
#include "policy/transplant.h"
#include "sandbox/config.pb-c.h"
#include "sandbox/layout.h"

#define STUDY_NO_IMAGE "the policy is for a container, whose image was not consulted"

#define STUDY_ONLY_AUDITS "the policy only audits, so a run lets through what it denies"

/* It points into itself, so it cannot be copied. Declare one as
 *     SCOPED(study_close) struct study study = STUDY_CLOSED; */
struct study {
    struct caller caller;
    const char *picket_dirs[LAYOUT_PICKET_DIRS];
    struct compile_site site;
    struct policy policy;
    struct compiled_policy compiled;
    const HostConfig *binding;  /* whose enforced host policies count; or NULL */
    struct policy outer_policy; /* these two only for a container's */
    struct transplant transplant;
};

#define STUDY_CLOSED                                                                               \
    {                                                                                              \
        .site.root_fd = -1                                                                         \
    }

/* Fills in `caller` and `site`. */
int study_open(struct arena *arena, const struct options *options, struct study *study,
               struct error *err);
void study_close(struct study *study);

/* Once for each study_open(). `file` is NULL for the empty policy. The verdicts are those of
 * enforce mode, whatever `policy.mode` is. Messages start with a position, for
 * print_policy_failure(). */
int study_compile(struct arena *arena, const struct options *options, const char *file,
                  struct study *study, struct error *err);

/* The same for two that are to be compared. If either is for a container, both are put in one.
 * Their own files are not locked, and what their rules name is taken to exist. */
int study_compile_pair(struct arena *arena, const struct options *options,
                       const char *const files[2], struct study *const studies[2],
                       struct error *err);

static inline bool study_is_containers(const struct study *study)
{
    return study->transplant.workspace != NULL;
}

/* policy_explain(), for a target as the host names it. */
int study_explain(struct arena *arena, const struct study *study, enum explain_op op,
                  const char *target, struct explanation *out, struct error *err);

/* The kernel's table does not tell the base's grants apart. This compiles one that does, unless
 * that is too large to build. */
void study_label_base(struct arena *arena, struct study *study);

/* "allow" or "deny", the rule, and what was judged if that is not `target`. */
const char *study_describe(struct arena *arena, const struct explanation *answer,
                           const char *target);

/* Says on stderr where a run would differ from the verdicts given here. */
void study_print_caveats(const struct study *study);
