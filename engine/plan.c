/* engine/plan.c: a plan's environment, and the private places that it points tools at. */
#include "engine/plan.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#include "base/arena.h"
#include "base/path.h"
#include "base/scope.h"
#include "engine/points.h"
#include "policy/environment.h"
#include "policy/pattern.h"
#include "policy/resolve.h"
#include "sandbox/layout.h"
#include "sandbox/record.h"

enum { MAX_GIT_CONFIG = 1 << 20 };

enum form {
    FORM_DIRECTORY,
    FORM_PARENT, /* a directory, and the variable names the one above it */
    FORM_FILE,
    FORM_FIXED_FILE, /* some tools, npm among them, open it whatever the variable says */
};

/* Each variable names the same place in the sandbox's own home, unless the usual one is granted. */
static const struct redirection {
    const char *variable, *usual;
    enum table_right needed;
    enum form form;
} redirections[] = {
    { "XDG_CACHE_HOME", ".cache", TABLE_WRITE, FORM_DIRECTORY },
    { "XDG_CONFIG_HOME", ".config", TABLE_READ, FORM_DIRECTORY },
    { "XDG_DATA_HOME", ".local/share", TABLE_READ, FORM_DIRECTORY },
    { "XDG_STATE_HOME", ".local/state", TABLE_WRITE, FORM_DIRECTORY },
    { "npm_config_cache", ".npm", TABLE_WRITE, FORM_DIRECTORY },
    { "npm_config_userconfig", ".npmrc", TABLE_READ, FORM_FILE },
    { "GIT_CONFIG_GLOBAL", LAYOUT_GIT_CONFIG_NAME, TABLE_READ, FORM_FIXED_FILE },
    { "HISTFILE", ".bash_history", TABLE_WRITE, FORM_FILE },
    { "NODE_REPL_HISTORY", ".node_repl_history", TABLE_WRITE, FORM_FILE },
};

/* A preset asks for one of these by setting the variable to that private place. */
static const struct redirection requested[] = {
    { "CARGO_HOME", ".cargo", TABLE_WRITE, FORM_DIRECTORY },
    { "CLAUDE_CONFIG_DIR", ".claude", TABLE_WRITE, FORM_DIRECTORY },
    { "CODEX_HOME", ".codex", TABLE_WRITE, FORM_DIRECTORY },
    { "COPILOT_HOME", ".copilot", TABLE_WRITE, FORM_DIRECTORY },
    { "GEMINI_CLI_HOME", ".gemini", TABLE_WRITE, FORM_PARENT },
    { "GOPATH", "go", TABLE_WRITE, FORM_DIRECTORY },
    { "NETRC", ".netrc", TABLE_READ, FORM_FILE },
};

static const char *const git_configs[] = { LAYOUT_GIT_CONFIGS };

struct planner {
    struct arena *arena;
    const struct plan_request *request;
    const char *home; /* NULL if there is none */
    Plan *plan;
    struct policy_words environment;
};

static const char *real_in_home(const struct planner *planner, const char *name)
{
    return resolve_path(planner->arena, planner->request->site->root_fd,
                        path_join(planner->arena, planner->home, name), true)
        .path;
}

static void add_step(struct planner *planner, MountStep__Kind kind, const char *path,
                     const char *target)
{
    MountStep *step = RECORD_NEW(planner->arena, MountStep, mount_step);

    step->kind = kind;
    step->path = arena_strdup(planner->arena, path);
    step->link_target = arena_strdup(planner->arena, target);
    step->is_directory = true;
    step->mode = S_IRWXU;
    ARENA_APPEND(planner->arena, planner->plan->mounts, planner->plan->n_mounts, step);
}

/* So that granting ~/.cache/pip still gives pip its cache when the rest of ~/.cache is private. */
static void link_grants(struct planner *planner, const char *usual, const char *private_path)
{
    const struct compiled_policy *compiled = planner->request->compiled;

    for (const struct rule *rule = compiled->layer.rules;
         rule < compiled->layer.rules + compiled->layer.count; rule++) {
        const char *path = NULL, *rest = NULL;

        if (rule->kind > RULE_READ_WRITE || rule->from_base)
            continue;
        pattern_split(planner->arena, rule->pattern, &path, &rest);

        const struct table_verdict above =
            table_judge(&compiled->table, path_parent(planner->arena, path));

        if (!rest[0] && path_is_within(path, usual) && strcmp(path, usual) != 0 &&
            !table_allows(&above, TABLE_READ))
            add_step(planner, MOUNT_STEP__KIND__LINK,
                     arena_printf(planner->arena, "%s%s", private_path, path + strlen(usual)),
                     path);
    }
}

static bool is_blocked(const struct planner *planner, const char *path)
{
    const struct compiled_policy *compiled = planner->request->compiled;
    const struct table_verdict verdict = table_judge(&compiled->table, path);

    return !table_allows(&verdict, TABLE_READ) &&
           compiled->labels[verdict.rule[TABLE_READ]].written;
}

static const char *value_of(struct arena *arena, const struct redirection *redirection)
{
    return redirection->form == FORM_PARENT
               ? LAYOUT_INSIDE_HOME
               : path_join(arena, LAYOUT_INSIDE_HOME, redirection->usual);
}

static void redirect(struct planner *planner, const struct redirection *redirection)
{
    const char *usual = planner->home ? real_in_home(planner, redirection->usual) : "";
    const char *private_path = path_join(planner->arena, LAYOUT_INSIDE_HOME, redirection->usual);
    const struct table_verdict verdict = table_judge(&planner->request->compiled->table, usual);

    /* A throw-away home will do for anything but the user's name. */
    const bool is_lost = redirection->form == FORM_FIXED_FILE &&
                         policy_is_private(planner->request->compiled, usual);

    if ((table_allows(&verdict, redirection->needed) && !is_lost) ||
        environment_get(&planner->environment, redirection->variable) ||
        environment_denies(planner->request->policy, redirection->variable))
        return;
    environment_put(planner->arena, &planner->environment, redirection->variable,
                    value_of(planner->arena, redirection));
    if (redirection->form == FORM_FIXED_FILE && planner->home && !is_blocked(planner, usual))
        add_step(planner, MOUNT_STEP__KIND__DETOUR,
                 path_join(planner->arena, real_in_home(planner, ""), redirection->usual),
                 private_path);
    if (redirection->form != FORM_DIRECTORY && redirection->form != FORM_PARENT)
        return;
    add_step(planner, MOUNT_STEP__KIND__STUB, private_path, "");
    if (planner->home)
        link_grants(planner, usual, private_path);
}

/* The place is made ready as the base's are, and gives way to the usual one as they do. */
static void redirect_on_request(struct planner *planner, const struct redirection *redirection)
{
    const char *value = environment_get(&planner->environment, redirection->variable);

    if (!value || strcmp(value, value_of(planner->arena, redirection)) != 0)
        return;
    environment_remove(&planner->environment, redirection->variable);
    if (planner->plan->has_inside)
        redirect(planner, redirection);
}

static bool is_key(const char *line, const char *key)
{
    return strncasecmp(line, key, strlen(key)) == 0 &&
           line[strlen(key) + strspn(line + strlen(key), " \t")] == '=';
}

/* Copies the lines of [user] that give the name and the address, as they are written. */
static const char *git_identity(struct arena *arena, char *config)
{
    const char *identity = "";
    bool in_user = false;

    for (char *line; (line = strsep(&config, "\n"));) {
        line += strspn(line, " \t\xef\xbb\xbf");
        if (line[0] == '[') {
            in_user = strncasecmp(line, "[user]", strlen("[user]")) == 0;
            line += in_user ? strlen("[user]") : 0;
            line += strspn(line, " \t");
        }
        if (in_user && (is_key(line, "name") || is_key(line, "email")))
            identity = arena_printf(arena, "%s\t%s\n", identity, line);
    }
    return identity;
}

/* The caller's, even for a container; but blocking the file in the sandbox's home holds it back. */
static char *git_config(const struct planner *planner)
{
    const struct plan_request *request = planner->request;
    const char *home = request->caller_home ?: planner->home;
    char *text = arena_strdup(planner->arena, "[user]\n");

    for (size_t i = 0; planner->home && i < COUNT_OF(git_configs); i++) {
        char *config =
            is_blocked(planner, real_in_home(planner, git_configs[i]))
                ? NULL
                : resolve_read(planner->arena, request->caller_root_fd,
                               path_join(planner->arena, home, git_configs[i]), MAX_GIT_CONFIG);

        text = arena_printf(planner->arena, "%s%s", text, git_identity(planner->arena, config));
    }
    return text;
}

Plan *plan_build(struct arena *arena, const struct plan_request *request, bool *out_scan_fell_short)
{
    const struct compile_site *site = request->site;
    const char *home = environment_get(&request->compiled->environment, "HOME");
    struct planner planner = {
        arena, request, home && home[0] == '/' ? home : NULL, RECORD_NEW(arena, Plan, plan), { 0 }
    };
    const struct points points = points_collect(arena, request);
    Plan *plan = planner.plan;

    points_lay_out(arena, request, &points, plan);
    for (size_t i = 0; i < request->compiled->environment.count; i++)
        ARENA_APPEND(arena, planner.environment.items, planner.environment.count,
                     request->compiled->environment.items[i]);
    environment_put(arena, &planner.environment, "PICKET_SANDBOX", request->sandbox_id);
    environment_put(arena, &planner.environment, "PICKET_DENIALS", LAYOUT_INSIDE_DENIALS);
    if (request->policy->has_base && plan->has_inside) {
        for (size_t i = 0; i < COUNT_OF(redirections); i++)
            redirect(&planner, &redirections[i]);
        plan->git_config = git_config(&planner);
    }
    for (size_t i = 0; i < COUNT_OF(requested); i++)
        redirect_on_request(&planner, &requested[i]);
    plan->environment = (char **)planner.environment.items;
    plan->n_environment = planner.environment.count;
    plan->directory = arena_strdup(arena, site->directory);
    *out_scan_fell_short = points.scan_fell_short;
    return plan;
}
