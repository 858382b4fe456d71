/* agent/cli/starter.c: the text of a project's first policy. */
#include "agent/cli/starter.h"

#include <ctype.h>
#include <string.h>

#include "agent/cli/project.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/load/path_entry.h"

enum { MAX_ENV_FILES = 20, MAX_NAME = 64 };

#define PLAIN "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_./-"

static const char ending[] =
    "\n"
    "# network:\n"
    "#   allow: [github.com:443]  # hosts besides the presets'\n"
    "# exec:\n"
    "#   allow: [bash, ls]        # then only these and the presets' programs run\n"
    "# resources: {memory: 4g, timeout: 1h}\n";

static bool is_plain(const char *text)
{
    return text[strspn(text, PLAIN)] == '\0';
}

static void write_heading(FILE *out, const char *workspace)
{
    const char *name = basename(workspace);

    fputs("# Whatever is not granted here is refused. After a run, Picket prints the line that\n"
          "# would allow each refusal. `picket policy presets NAME` shows what a preset holds.\n",
          out);
    if (is_plain(name) && strlen(name) <= MAX_NAME)
        fprintf(out, "name: \"%s\"\n", name);
}

static void write_presets(FILE *out, const struct project *project)
{
    fputs("\nextends:\n", out);
    for (const struct project_preset *preset = project->presets;
         preset < project->presets + project->preset_count; preset++)
        fprintf(out, "  - preset:%-16s# found %s%s\n", preset->name, preset->marker,
                preset->is_agent ? "; every command here gets this agent's API key" : "");
    fputs("  - preset:secrets         # keeps ~/.ssh, ~/.aws and their like closed\n"
          "  # - preset:no-infra-cli  # refuses curl, ssh, kubectl and their like\n",
          out);
}

/* The YAML for an entry that means just this file; or NULL if a policy has no way to say it. */
static const char *spell(struct arena *arena, const char *path)
{
    struct expander expander = { .arena = arena, .workspace = "/" };
    char *entry = arena_alloc(arena, sizeof("./") + strlen(path) * 2), *end = stpcpy(entry, "./");
    struct policy_path parsed;
    struct error err;

    for (const char *at = path; *at; *end++ = *at++)
        if (isascii(*at) && !strchr(PLAIN, *at))
            *end++ = '\\';
    if (strcmp(text_for_terminal(arena, path), path) != 0 ||
        path_entry_parse(&expander, entry, PATH_ENTRY_GLOB, &parsed, &err) < 0)
        return NULL;
    if (is_plain(path))
        return entry;

    char *quoted = arena_alloc(arena, sizeof("''") + strlen(entry) * 2);

    end = stpcpy(quoted, "'");
    for (const char *at = entry; *at; *end++ = *at++)
        if (*at == '\'')
            *end++ = '\'';
    *end = '\'';
    return quoted;
}

static void warn(struct arena *arena, struct starter *starter, const char *text)
{
    ARENA_APPEND(arena, starter->warnings.items, starter->warnings.count, text);
}

/* A name goes in only if it is plain, since the warning is a comment too. */
static void warn_of(struct arena *arena, struct starter *starter, const struct policy_words *paths,
                    const char *why)
{
    if (paths->count == 0)
        return;

    const char *first = is_plain(paths->items[0]) ? paths->items[0] : "a .env file";
    const char *others =
        paths->count > 1 ? arena_printf(arena, " and %zu more", paths->count - 1) : "";

    warn(arena, starter, arena_printf(arena, "not blocked: %s%s (%s)", first, others, why));
}

/* Each by its name, since that is all that both engines enforce to the letter. */
static void write_env_files(struct arena *arena, FILE *out, const struct project *project,
                            struct starter *starter)
{
    struct policy_words unspelt = { 0 }, surplus = { 0 };
    size_t written = 0;

    for (size_t i = 0; i < project->env_files.count; i++) {
        const char *path = project->env_files.items[i];
        const char *entry = written < MAX_ENV_FILES ? spell(arena, path) : NULL;
        struct policy_words *left = written < MAX_ENV_FILES ? &unspelt : &surplus;

        if (!entry) {
            ARENA_APPEND(arena, left->items, left->count, path);
            continue;
        }
        if (written++ == 0)
            fputs("  # Remove one that your commands must read. If one is missing, as in a fresh\n"
                  "  # clone, the landlock engine needs `accept_weaker: [blocked-missing]`.\n"
                  "  blocked:\n",
                  out);
        fprintf(out, "    - %s\n", entry);
    }
    warn_of(arena, starter, &surplus, "too many to list; block \"./**/.env*\"");
    warn_of(arena, starter, &unspelt, "an odd character in the path; block \"./**/.env*\"");
    warn_of(arena, starter, &project->env_links, "a symlink; block the file that it leads to");
    if (project->is_cut_short)
        warn(arena, starter,
             arena_printf(arena, "the search for .env files stopped after %d names",
                          PROJECT_MAX_ENTRIES));
    for (size_t i = 0; i < starter->warnings.count; i++)
        fprintf(out, "  # WARNING: %s\n", starter->warnings.items[i]);
}

struct starter starter_write(struct arena *arena, const struct project *project,
                             const char *workspace)
{
    SCOPED(scope_free) char *text = NULL;
    size_t size = 0;
    FILE *out = memory_or_abort(open_memstream(&text, &size));
    struct starter starter = { 0 };

    write_heading(out, workspace);
    write_presets(out, project);
    fputs("\nfilesystem:\n  read_write: [$WORKSPACE]\n", out);
    write_env_files(arena, out, project, &starter);
    fputs(ending, out);
    fclose(out);
    starter.text = arena_strdup(arena, memory_or_abort(text));
    return starter;
}
