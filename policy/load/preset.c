/* policy/load/preset.c: the policy files that are built into the program. */
#include "policy/load/preset.h"

#include <errno.h>
#include <string.h>

#include "base/arena.h"
#include "base/embed.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/load/suggest.h"

EMBED(preset_base_yaml, "policy/presets/base.yaml");
EMBED(preset_container_yaml, "policy/presets/container.yaml");

static const struct preset {
    const char *name, *text;
} presets[PRESET_COUNT] = {
    { PRESET_BASE, preset_base_yaml },
    { PRESET_CONTAINER, preset_container_yaml },
};

int preset_find(struct arena *arena, const char *name, struct policy_source *out, struct error *err)
{
    struct policy_words names = { 0 };

    for (const struct preset *preset = presets; preset < presets + COUNT_OF(presets); preset++) {
        if (strcmp(name, preset->name) == 0) {
            *out = (struct policy_source){ preset->name, preset->name, preset->text,
                                           strlen(preset->text) };
            return 0;
        }
        ARENA_APPEND(arena, names.items, names.count, preset->name);
    }
    return error_set(err, ENOENT,
                     "this version of Picket does not support '%.80s'; use %s, or a file's path",
                     name, suggest_list(arena, &names));
}
