/* agent/cli/account.c: look up the user that root acts for. */
#include "agent/cli/account.h"

#include <ctype.h>
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/error.h"

enum { USUAL_GROUPS = 64, DECIMAL = 10 };

/* The largest id is refused: to setresuid() it means "stay root". */
static bool parse_id(const char *text, uint32_t *out)
{
    char *end;
    const unsigned long long id = strtoull(text, &end, DECIMAL);

    if (!isdigit((unsigned char)text[0]) || *end != '\0' || id >= UINT32_MAX)
        return false;
    *out = (uint32_t)id;
    return true;
}

static int find_group(const char *text, uint32_t *out_gid, struct error *err)
{
    if (parse_id(text, out_gid))
        return 0;

    const struct group *entry = getgrnam(text);

    if (!entry)
        return error_set(err, ENOENT, "there is no group '%s'; give a name or a gid", text);
    *out_gid = entry->gr_gid;
    return 0;
}

static void list_groups(struct arena *arena, struct account *account)
{
    int count = USUAL_GROUPS;

    do
        account->groups = arena_alloc(arena, (size_t)count * sizeof(*account->groups));
    while (getgrouplist(account->name, account->gid, account->groups, &count) < 0);
    account->group_count = (size_t)count;
}

int account_find(struct arena *arena, const char *text, struct account *out, struct error *err)
{
    const char *colon = strchrnul(text, ':');
    const char *user = arena_strndup(arena, text, (size_t)(colon - text));
    uint32_t uid = 0;
    const bool is_number = parse_id(user, &uid);
    const struct passwd *entry = is_number ? getpwuid(uid) : getpwnam(user);
    struct account account = { .uid = uid, .gid = uid, .name = user, .home = "/nonexistent" };

    if (!entry && !is_number)
        return error_set(err, ENOENT, "there is no user '%s'; give a name, uid or uid:gid", user);
    if (entry)
        account = (struct account){ .uid = entry->pw_uid,
                                    .gid = entry->pw_gid,
                                    .name = arena_strdup(arena, entry->pw_name),
                                    .home = arena_strdup(arena, entry->pw_dir) };
    if (*colon && find_group(colon + 1, &account.gid, err) < 0)
        return error_result(err);
    if (entry)
        list_groups(arena, &account);
    *out = account;
    return 0;
}

const char *account_of_sudo(struct arena *arena)
{
    const char *uid = getenv("SUDO_UID"), *gid = getenv("SUDO_GID");

    if (geteuid() != 0 || !uid || uid[0] == '\0')
        return NULL;
    return gid && gid[0] ? arena_printf(arena, "%s:%s", uid, gid) : uid;
}
