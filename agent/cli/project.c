/* agent/cli/project.c: what the names in a project's directory say about it. */
#include "agent/cli/project.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/words.h"

/* A preset's rows lie together, and the first that is found speaks for it. An agent's preset passes
 * its key in, so only a marker at the top counts: `path` is then the whole path. */
static const struct marker {
    const char *path, *preset, *command;
    bool is_agent;
} markers[] = {
    { ".git", "git", NULL, false },
    { "package.json", "node", "npm install", false },
    { "pyproject.toml", "python", "python3 -m venv .venv", false },
    { "requirements.txt", "python", "python3 -m venv .venv", false },
    { "setup.py", "python", "python3 -m venv .venv", false },
    { "Pipfile", "python", NULL, false },
    { "Cargo.toml", "rust", "cargo build", false },
    { "go.mod", "go", "go build ./...", false },
    { "Makefile", "c", "make", false },
    { "GNUmakefile", "c", "make", false },
    { "CMakeLists.txt", "c", "cmake -B build", false },
    { "meson.build", "c", NULL, false },
    { "configure.ac", "c", NULL, false },
    { "CLAUDE.md", "claude-code", "claude", true },
    { ".claude", "claude-code", "claude", true },
    { "AGENTS.md", "codex", "codex", true },
    { ".codex", "codex", "codex", true },
    { ".github/copilot-instructions.md", "copilot", "copilot", true },
    { "GEMINI.md", "gemini", "gemini", true },
    { ".gemini", "gemini", "gemini", true },
};

/* Other people's code, and what a build makes. */
static const char *const passed_over[] = {
    ".git",  "node_modules", "vendor", "third_party", "target", "build",       "dist",
    ".venv", "venv",         ".env",   ".tox",        ".cache", "__pycache__",
};

static const char *const env_names[] = { ".env", ".env.*" };
static const char *const env_templates[] = { "*.example", "*.sample", "*.template", "*.dist" };

enum { MARKER_DEPTH = 4 }; /* deeper ones are likely a test's data */

enum sighting { UNSEEN, SEEN_BENEATH, SEEN_AT_TOP };

struct survey {
    struct arena *arena;
    int top_fd;
    struct project project;
    enum sighting sightings[COUNT_OF(markers)];
    size_t entries, depth;
};

static bool matches_any(const char *const *patterns, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

bool project_is_env_name(const char *name)
{
    return matches_any(env_names, COUNT_OF(env_names), name) &&
           !matches_any(env_templates, COUNT_OF(env_templates), name);
}

static void note_marker(struct survey *survey, const char *path, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(markers); i++) {
        if (strcmp(path, markers[i].path) == 0)
            survey->sightings[i] = SEEN_AT_TOP;
        else if (!markers[i].is_agent && strcmp(name, markers[i].path) == 0)
            survey->sightings[i] = survey->sightings[i] ?: SEEN_BENEATH;
    }
}

static unsigned type_of(DIR *directory, const struct dirent *entry)
{
    struct stat st;

    if (entry->d_type == DT_UNKNOWN &&
        fstatat(dirfd(directory), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0)
        return IFTODT(st.st_mode);
    return entry->d_type;
}

/* The list that an entry belongs in, or NULL. */
static struct policy_words *list_for(struct survey *survey, const char *name, unsigned type,
                                     struct policy_words *deeper)
{
    if (type == DT_DIR)
        return matches_any(passed_over, COUNT_OF(passed_over), name) ? NULL : deeper;
    if (!project_is_env_name(name))
        return NULL;
    return type == DT_LNK ? &survey->project.env_links : &survey->project.env_files;
}

/* `path` is "" for the top. Returns 0 or -errno. */
static int look_into(struct survey *survey, const char *path, struct policy_words *deeper)
{
    const struct open_how how = { .flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
                                  .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS };
    const int fd =
        (int)syscall(SYS_openat2, survey->top_fd, path[0] ? path : ".", &how, sizeof(how));
    SCOPED(scope_closedir) DIR *directory = fd < 0 ? NULL : fdopendir(fd);

    if (!directory)
        return -errno;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        const char *name = entry->d_name;

        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        if (++survey->entries > PROJECT_MAX_ENTRIES) {
            survey->project.is_cut_short = true;
            break;
        }

        const char *child = arena_printf(survey->arena, "%s%s%s", path, path[0] ? "/" : "", name);
        struct policy_words *list = list_for(survey, name, type_of(directory, entry), deeper);

        if (survey->depth < MARKER_DEPTH)
            note_marker(survey, child, name);
        if (list)
            ARENA_APPEND(survey->arena, list->items, list->count, child);
    }
    return 0;
}

static void choose_presets(struct survey *survey)
{
    struct project *project = &survey->project;

    for (size_t i = 0; i < COUNT_OF(markers); i++) {
        const struct marker *marker = &markers[i];
        const size_t count = project->preset_count;

        if (survey->sightings[i] == UNSEEN ||
            (count > 0 && strcmp(project->presets[count - 1].name, marker->preset) == 0))
            continue;
        ARENA_APPEND(
            survey->arena, project->presets, project->preset_count,
            (struct project_preset){ marker->preset, marker->path,
                                     survey->sightings[i] == SEEN_AT_TOP ? marker->command : NULL,
                                     marker->is_agent });
    }
}

int project_survey(struct arena *arena, const char *directory, struct project *out,
                   struct error *err)
{
    SCOPED(scope_close) const int top_fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct survey survey = { .arena = arena, .top_fd = top_fd };
    struct policy_words deeper = { 0 };
    const int result = top_fd < 0 ? -errno : look_into(&survey, "", &deeper);

    if (result < 0)
        return error_set(err, -result, "cannot list %s: %s", directory, strerror(-result));
    /* Level by level, so that one huge directory cannot hide what is nearer the top. */
    for (survey.depth = 1; deeper.count > 0; survey.depth++) {
        const struct policy_words level = MOVE(deeper, (struct policy_words){ 0 });

        for (size_t i = 0; i < level.count && !survey.project.is_cut_short; i++)
            look_into(&survey, level.items[i], &deeper);
    }
    choose_presets(&survey);
    words_sort(&survey.project.env_files, strcmp);
    words_sort(&survey.project.env_links, strcmp);
    *out = survey.project;
    return 0;
}
