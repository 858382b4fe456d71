/* agent/cli/learn/places.c: which paths are too much to grant, and which will not come again. */
#include "agent/cli/learn/places.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "agent/cli/project.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/compile.h"
#include "sandbox/layout.h"

enum { RANDOM_LENGTH = 6, RANDOM_DIGITS = 3 };

static const char *const shared[] = {
    "/",      "/boot",        "/dev",        "/dev/shm", "/etc",   "/etc/ssh",  "/etc/ssl",
    "/home",  "/media",       "/mnt",        "/opt",     "/proc",  "/proc/sys", "/run",
    "/srv",   "/run/user",    "/run/user/*", "/sys",     "/sys/*", "/tmp",      "/usr",
    "/usr/*", "/usr/local/*", "/var",        "/var/*",
};

static const char *const shared_in_home[] = { ".cache", ".config", ".local", ".local/share",
                                              ".local/state" };

static const char *const obeyed[] = { "/boot", "/etc", "/proc", "/sys", "/usr", "/var/spool" };

/* Any other hidden entry of a home may be some tool's settings, hooks or code. */
static const char *const inert_in_home[] = { ".cache", ".local/state" };

static const char *const supplied_in_home[] = { LAYOUT_GIT_CONFIGS };

/* Events may be another user's, whose home deserves the same care. */
static const char *as_if_ours(struct arena *arena, const struct places *places, const char *path)
{
    const char *rest = NULL;

    if (path_is_within(path, places->home))
        return path;
    if (text_starts_with(path, "/home/"))
        rest = strchrnul(path + strlen("/home/"), '/');
    else if (path_is_within(path, "/root"))
        rest = path + strlen("/root");
    return rest ? path_join(arena, places->home, rest + (rest[0] == '/')) : path;
}

bool places_holds_home(struct arena *arena, const struct places *places, const char *path)
{
    return path_is_within("/home", path) || path_is_within(places->home, path) ||
           strcmp(as_if_ours(arena, places, path), places->home) == 0;
}

bool places_is_shared(struct arena *arena, const struct places *places, const char *path)
{
    const char *ours = as_if_ours(arena, places, path);

    if (places->workspace && path_is_within(places->workspace, path))
        return strcmp(places->workspace, path) != 0;
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (fnmatch(shared[i], path, FNM_PATHNAME) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(shared_in_home); i++)
        if (strcmp(ours, path_join(arena, places->home, shared_in_home[i])) == 0)
            return true;
    return places_holds_home(arena, places, path);
}

const char *places_secret_at(struct arena *arena, const struct places *places, const char *path)
{
    const char *ours = as_if_ours(arena, places, path);

    for (size_t i = 0; i < places->secrets.count; i++) {
        const char *secret = places->secrets.items[i];

        if (path_is_within(path, secret))
            return secret;
        if (path_is_within(ours, secret) && path_is_within(secret, places->home))
            return arena_strndup(arena, path, strlen(path) - strlen(ours + strlen(secret)));
    }
    return NULL;
}

bool places_holds_secret(struct arena *arena, const struct places *places, const char *path)
{
    const char *ours = as_if_ours(arena, places, path);

    for (size_t i = 0; i < places->secrets.count; i++)
        if (path_is_within(places->secrets.items[i], ours))
            return true;
    return false;
}

static bool overlap(const char *left, const char *right)
{
    return path_is_within(left, right) || path_is_within(right, left);
}

static bool is_tools_own(struct arena *arena, const char *home, const char *path)
{
    for (size_t i = 0; i < COUNT_OF(inert_in_home); i++)
        if (path_is_within(path, path_join(arena, home, inert_in_home[i])))
            return false;
    return text_starts_with(path, arena_printf(arena, "%s/.", home));
}

/* Part of another project's hooks, or a project that has some. */
static bool touches_precaution(struct arena *arena, const char *path)
{
    const struct policy_words names = policy_precautions();
    const char *whole = arena_printf(arena, "%s/", path);

    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        const int top = (int)strcspn(name, "/");

        if (strstr(whole, arena_printf(arena, "/%.*s/", top, name)) ||
            access(path_join(arena, path, name), F_OK) == 0)
            return true;
    }
    return false;
}

bool places_is_obeyed(struct arena *arena, const struct places *places, const char *path)
{
    const char *ours = as_if_ours(arena, places, path);

    for (size_t i = 0; i < COUNT_OF(obeyed); i++)
        if (path_is_within(path, obeyed[i]))
            return true;
    for (size_t i = 0; i < places->search.count; i++)
        if (overlap(path, places->search.items[i]))
            return true;
    return is_tools_own(arena, places->home, ours) || touches_precaution(arena, path);
}

const char *places_env_file(struct arena *arena, const char *path)
{
    struct project project;
    struct error err;

    if (project_survey(arena, path, &project, &err) < 0)
        return project_is_env_name(basename(path)) ? basename(path) : NULL;
    return project.env_files.count > 0 ? project.env_files.items[0] : NULL;
}

bool places_is_supplied(struct arena *arena, const struct places *places, const char *path)
{
    for (size_t i = 0; i < COUNT_OF(supplied_in_home); i++)
        if (strcmp(path, path_join(arena, places->home, supplied_in_home[i])) == 0)
            return true;
    return false;
}

/* What mkstemp() makes, or a process's number. */
static bool looks_random(const char *word, size_t length)
{
    size_t digits = 0, capitals = 0, small = 0;

    for (size_t i = 0; i < length; i++) {
        digits += isdigit((unsigned char)word[i]) != 0;
        capitals += i > 0 && isupper((unsigned char)word[i]);
        small += islower((unsigned char)word[i]) != 0;
    }
    return digits >= RANDOM_DIGITS || (length >= RANDOM_LENGTH && capitals && (small || digits));
}

bool places_looks_temporary(const char *path)
{
    const char *name = basename(path);

    for (const char *word = name; *word; word += strspn(word, ".-_")) {
        const size_t length = strcspn(word, ".-_");

        if (looks_random(word, length))
            return true;
        word += length;
    }
    return strcasestr(name, "tmp") != NULL;
}
