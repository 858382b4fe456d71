/* policy/load/preset.c: the policy files that are built into the program. */
#include "policy/load/preset.h"

#include <errno.h>
#include <string.h>

#include "base/arena.h"
#include "base/embed.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/load/document.h"
#include "policy/load/suggest.h"

EMBED(preset_git_yaml, "policy/presets/git.yaml");
EMBED(preset_node_yaml, "policy/presets/node.yaml");
EMBED(preset_python_yaml, "policy/presets/python.yaml");
EMBED(preset_rust_yaml, "policy/presets/rust.yaml");
EMBED(preset_go_yaml, "policy/presets/go.yaml");
EMBED(preset_c_yaml, "policy/presets/c.yaml");
EMBED(preset_secrets_yaml, "policy/presets/secrets.yaml");
EMBED(preset_no_infra_cli_yaml, "policy/presets/no-infra-cli.yaml");
EMBED(preset_claude_code_yaml, "policy/presets/claude-code.yaml");
EMBED(preset_codex_yaml, "policy/presets/codex.yaml");
EMBED(preset_copilot_yaml, "policy/presets/copilot.yaml");
EMBED(preset_gemini_yaml, "policy/presets/gemini.yaml");
EMBED(preset_container_yaml, "policy/presets/container.yaml");
EMBED(preset_base_yaml, "policy/presets/base.yaml");

static const struct preset presets[] = {
    { PRESET_PREFIX "git", preset_git_yaml },
    { PRESET_PREFIX "node", preset_node_yaml },
    { PRESET_PREFIX "python", preset_python_yaml },
    { PRESET_PREFIX "rust", preset_rust_yaml },
    { PRESET_PREFIX "go", preset_go_yaml },
    { PRESET_PREFIX "c", preset_c_yaml },
    { PRESET_PREFIX "secrets", preset_secrets_yaml },
    { PRESET_PREFIX "no-infra-cli", preset_no_infra_cli_yaml },
    { PRESET_PREFIX "claude-code", preset_claude_code_yaml },
    { PRESET_PREFIX "codex", preset_codex_yaml },
    { PRESET_PREFIX "copilot", preset_copilot_yaml },
    { PRESET_PREFIX "gemini", preset_gemini_yaml },
    { PRESET_PREFIX "container", preset_container_yaml },
    { PRESET_PREFIX "base", preset_base_yaml },
};

_Static_assert(COUNT_OF(presets) == PRESET_COUNT, "PRESET_COUNT is the table's length");

const struct preset *preset_at(size_t index)
{
    return &presets[index];
}

const char *preset_description(struct arena *arena, const char *text)
{
    const struct policy_origin origin = { .file = PRESET_PREFIX };
    const struct document_node *root = NULL;
    struct error err;

    if (document_parse(arena, &origin, text, strlen(text), &root, &err) < 0)
        return "";
    for (size_t i = 0; i < root->count; i++)
        if (strcmp(root->entries[i].key->text, "description") == 0)
            return root->entries[i].value->text;
    return "";
}

int preset_find(struct arena *arena, const char *name, struct policy_source *out, struct error *err)
{
    const char *bare = name + strlen(PRESET_PREFIX);
    struct policy_words names = { 0 };

    for (const struct preset *preset = presets; preset < presets + COUNT_OF(presets); preset++) {
        if (strcmp(name, preset->name) == 0) {
            *out = (struct policy_source){ preset->name, preset->name, preset->text,
                                           strlen(preset->text) };
            return 0;
        }
        ARENA_APPEND(arena, names.items, names.count, preset->name + strlen(PRESET_PREFIX));
    }
    return error_set(err, ENOENT, "unknown preset '%.80s'; %s", bare,
                     suggest_fix(arena, bare, &names));
}
