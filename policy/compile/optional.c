/* policy/compile/optional.c: a preset names every place where its tool may be, and most are not
 * there. */
#include <string.h>

#include "policy/compile/draft.h"
#include "policy/load/preset.h"

static bool is_from_a_tool(const struct draft *draft, const struct draft_grant *grant)
{
    const struct policy_origin *origin = &draft->out->labels[grant->label].origin;

    return policy_origin_is_preset(origin) && !origin->from_base &&
           strcmp(origin->file, PRESET_CONTAINER) != 0;
}

/* The user cannot edit a preset, so its read_only would win a tie for good. */
static bool ties_with_writing(const struct draft *draft, const struct draft_grant *grant)
{
    for (const struct draft_grant *other = draft->grants;
         other < draft->grants + draft->grant_count && other->kind == RULE_READ_WRITE; other++)
        if (!other->path.rest[0] && strcmp(other->path.found.path, grant->path.found.path) == 0)
            return grant->kind == RULE_READ_ONLY;
    return false;
}

void optional_prune(struct draft *draft)
{
    size_t kept = 0;

    for (size_t i = 0; i < draft->grant_count; i++) {
        const struct draft_grant *grant = &draft->grants[i];

        if (!is_from_a_tool(draft, grant) ||
            !(grant->path.found.problem || ties_with_writing(draft, grant)))
            draft->grants[kept++] = *grant;
    }
    draft->grant_count = kept;
}
