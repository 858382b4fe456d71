/* agent/cli/caller.c: who is asking, from where, and with what environment. */
#include "agent/cli/caller.h"

#include <errno.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/cli/options.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/environment.h"

static const char *own_home(void)
{
    const struct passwd *entry = getpwuid(geteuid());

    return entry ? entry->pw_dir : NULL;
}

static void adopt_account(struct arena *arena, struct caller *caller, const struct account *account)
{
    const char *home = environment_get(&caller->environment, "HOME");
    const char *root_home = own_home();

    if (!home || home[0] == '\0' || (root_home && strcmp(home, root_home) == 0))
        environment_put(arena, &caller->environment, "HOME", account->home);
    environment_put(arena, &caller->environment, "USER", account->name);
    environment_put(arena, &caller->environment, "LOGNAME", account->name);
    caller->account = account;
}

static int find_account(struct arena *arena, const char *flag, struct caller *caller,
                        struct error *err)
{
    const char *user = flag ? flag : account_of_sudo(arena);
    struct account *account = ARENA_NEW(arena, struct account);

    if (!user)
        return 0;
    if (geteuid() != 0)
        return error_set(err, EPERM, "--user needs root; use sudo, or leave it out");
    if (account_find(arena, user, account, err) < 0)
        return error_within(err, "%s", flag ? "--user" : "SUDO_UID");
    adopt_account(arena, caller, account);
    return 0;
}

static int find_places(struct arena *arena, const char *flag, struct caller *caller,
                       struct error *err)
{
    SCOPED(scope_free) char *directory = getcwd(NULL, 0);
    struct stat status;

    if (!directory)
        return error_set(err, errno, "cannot name the current directory: %m; change to another");
    caller->directory = caller->workspace = arena_strdup(arena, directory);
    if (!flag)
        return 0;

    SCOPED(scope_free) char *workspace = realpath(flag, NULL);

    if (!workspace || stat(workspace, &status) < 0)
        return error_set(err, errno, "--workspace %s: %m", flag);
    if (!S_ISDIR(status.st_mode))
        return error_set(err, ENOTDIR, "--workspace %s is not a directory", flag);
    caller->workspace = arena_strdup(arena, workspace);
    return 0;
}

int caller_find(struct arena *arena, const struct options *options, struct caller *out,
                struct error *err)
{
    struct caller caller = { 0 };

    for (char **entry = environ; *entry; entry++)
        ARENA_APPEND(arena, caller.environment.items, caller.environment.count, *entry);
    if (find_account(arena, options->user, &caller, err) < 0 ||
        find_places(arena, options->workspace, &caller, err) < 0)
        return error_result(err);
    caller.home = environment_get(&caller.environment, "HOME");
    *out = caller;
    return 0;
}

int caller_check_workspace(const struct caller *caller, struct error *err)
{
    const char *home = caller->home && caller->home[0] ? caller->home : own_home();
    SCOPED(scope_free) char *real_home = home ? realpath(home, NULL) : NULL;
    const bool is_root = strcmp(caller->workspace, "/") == 0;

    if (!is_root && (!real_home || strcmp(caller->workspace, real_home) != 0))
        return 0;
    return error_set(err, EPERM,
                     "the current directory is %s, which is too much to be the workspace; change "
                     "to a project's directory, or say --workspace %s",
                     is_root ? "/" : "your home", caller->workspace);
}

int caller_load_policy(struct arena *arena, const struct caller *caller,
                       const struct options *options, const char *file, struct policy *out,
                       struct error *err)
{
    const struct policy_request request = {
        .file = file,
        .directory = caller->directory,
        .workspace = caller->workspace,
        .environment = caller->environment,
        .allow_read = options->allow_read,
        .allow_write = options->allow_write,
        .allow_net = options->allow_net,
        .view = caller->view,
        .from_sources = caller->sources != NULL,
        .sources = caller->sources ? caller->sources->sources : NULL,
        .source_count = caller->sources ? caller->sources->source_count : 0,
    };

    return policy_load(arena, &request, out, err);
}
