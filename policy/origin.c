/* policy/origin.c: say where a rule was written. */
#include "policy/origin.h"

#include "base/arena.h"
#include "base/text.h"
#include "policy/load/preset.h"

char *policy_origin_text(struct arena *arena, const struct policy_origin *origin)
{
    if (origin->line == 0)
        return arena_strdup(arena, origin->file);
    return arena_printf(arena, "%s:%u", origin->file, origin->line);
}

void origin_prefix(const struct policy_origin *origin, struct error *err)
{
    if (origin->line == 0)
        error_prefix(err, "%s", origin->file);
    else
        error_prefix(err, "%s:%u:%u", origin->file, origin->line, origin->column);
}

int policy_origin_blame(const struct policy_origin *origin, struct error *err)
{
    return origin_blame(origin, err);
}

bool policy_origin_is_preset(const struct policy_origin *origin)
{
    return origin->file && text_starts_with(origin->file, PRESET_PREFIX);
}
