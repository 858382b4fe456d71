/* agent/hook/site.c: the installation that the hook serves, as its arguments name it. */
#include "agent/hook/site.h"

#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/quantity.h"

enum { MAX_PATIENCE_S = 3600 };

static int read_patience(const char *text, int *out_s, struct error *err)
{
    uint64_t ms = 0;

    if (quantity_parse_duration(text, &ms, err) < 0)
        return error_within(err, "--timeout");
    if (ms < CLOCK_MS_PER_S || ms / CLOCK_MS_PER_S > MAX_PATIENCE_S)
        return error_set(err, ERANGE, "--timeout must be between 1s and 1h");
    *out_s = (int)(ms / CLOCK_MS_PER_S);
    return 0;
}

static int take_option(struct site *site, const char *name, const char *value, struct error *err)
{
    if (value && strcmp(name, "--timeout") == 0)
        return read_patience(value, &site->patience_s, err);
    if (value && strcmp(name, "--root") == 0)
        setenv("PICKET_ROOT", value, 1);
    else if (value && strcmp(name, "--picket") == 0)
        site->picket = value;
    else if (value && strcmp(name, "--docker") == 0)
        site->docker = value;
    else if (value && value[0] && strcmp(name, "--exempt") == 0)
        site->exempt = value;
    else
        return error_set(err, EINVAL, "%s is no option of `picket hook`, or lacks its value", name);
    return 0;
}

int site_read(struct arena *arena, char *const *words, struct site *out, struct error *err)
{
    struct site site = { .patience_s = SITE_PATIENCE_S };

    while (*words) {
        const char *word = *words++;

        if (word[0] != '-' && site.operand)
            return error_set(err, EINVAL, "too many arguments; see `picket hook --help`");
        if (word[0] != '-')
            site.operand = word;
        else if (take_option(&site, word, *words++, err) < 0)
            return error_result(err);
    }
    if (layout_find(arena, &site.layout, err) < 0)
        return error_result(err);

    const char *given = getenv("PICKET_ROOT");

    site.root = given && given[0] ? site.layout.run_dir : "";
    *out = site;
    return 0;
}

static void add_option(cJSON *words, const char *name, const char *value)
{
    if (!value || !value[0])
        return;
    cJSON_AddItemToArray(words, memory_or_abort(cJSON_CreateString(name)));
    cJSON_AddItemToArray(words, memory_or_abort(cJSON_CreateString(value)));
}

void site_add_options(const struct site *site, cJSON *words)
{
    add_option(words, "--root", site->root);
    if (strcmp(site->operand ?: "docker", "docker") != 0)
        add_option(words, "--exempt", site->exempt);
}

static bool is_word(const cJSON *word, const char *text)
{
    return word && strcmp(cJSON_GetStringValue(word) ?: "", text) == 0;
}

static bool is_same_directory(const char *left, const char *right)
{
    struct stat a, b;

    return strcmp(left, right) == 0 || (stat(left, &a) == 0 && stat(right, &b) == 0 &&
                                        a.st_dev == b.st_dev && a.st_ino == b.st_ino);
}

int site_check_command(const struct site *site, const char *path, const cJSON *first_word,
                       const char *verb, struct error *err)
{
    const char *root = "";

    if (!is_word(first_word, "hook") || !is_word(first_word->next, verb))
        return error_set(err, ENOENT, "does not call Picket");
    for (const cJSON *word = first_word; word; word = word->next)
        if (is_word(word, "--root"))
            root = cJSON_GetStringValue(word->next) ?: "";
    if (!is_same_directory(root, site->root))
        return error_set(err, EXDEV, "calls another installation of Picket (%s)",
                         root[0] ? root : "the system's");
    if (access(path, X_OK) < 0)
        return error_set(err, ENOEXEC, "calls %s, which cannot be run: %m", path);
    return 0;
}
