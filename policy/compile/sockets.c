/* policy/compile/sockets.c: the rules for the host's Unix sockets.
 *
 * Each is added twice: for its path in the sandbox, which `explain` and the landlock engine go by,
 * and for its device and its path there, which is all that the kernel's hook can know. */
#include <fnmatch.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/compile/draft.h"
#include "policy/net_key.h"
#include "policy/pattern.h"

static const struct power {
    const char *path_glob, *power;
} powers[] = {
    { "*/docker.sock", "root on this host" },
    { "*/containerd*.sock*", "root on this host" },
    { "*/crio.sock", "root on this host" },
    { "*/podman.sock", "all that its owner can do" },
    { "*/buildkitd.sock", "root on this host" },
    { "*/libvirt/*-sock", "root on this host" },
    { "*/lxd/unix.socket", "root on this host" },
    { "*/incus/unix.socket", "root on this host" },
    { "*/snapd.socket", "root on this host" },
    { "*/systemd/private", "all that its owner can do" },
    { "*/dbus/system_bus_socket", "all that the host's services let this user do" },
    { "/run/user/*/bus", "all that its owner can do" },
    { "*/tmux-*/*", "all that its owner can do" },
    { "*/.X11-unix/*", "control of the desktop" },
};

/* The pattern for a real path as the hook spells it, or NULL. */
static const char *device_pattern(struct draft *draft, const char *path)
{
    const char *inner = NULL;

    if (draft->mounts.count == 0)
        draft->mounts = mounts_of_site(draft->arena, draft->site);

    const struct mounts_entry *mount = mounts_locate(draft->arena, &draft->mounts, path, &inner);

    if (!mount)
        return NULL;
    return arena_printf(draft->arena, "%s%s",
                        net_key_of_device(draft->arena, mount->major, mount->minor),
                        pattern_escape(draft->arena, inner));
}

static void warn_of_power(struct draft *draft, const struct policy_net *entry, const char *real,
                          uint32_t label)
{
    for (const struct power *row = powers; row < powers + COUNT_OF(powers); row++) {
        if (fnmatch(row->path_glob, real, 0) == 0 || fnmatch(row->path_glob, entry->name, 0) == 0) {
            draft_note(draft, label, true, "this socket amounts to %s, outside the sandbox",
                       row->power);
            return;
        }
    }
}

static int check(const struct policy_net *entry, const char *pattern, const struct stat *st,
                 struct error *err)
{
    if (entry->name[0] == '@')
        error_describe(err, EINVAL,
                       "%s: an abstract socket cannot be named; give the path of one, such as "
                       "unix:/run/app.sock",
                       entry->written);
    else if (S_ISDIR(st->st_mode))
        error_describe(err, EISDIR,
                       "%s is a directory; name each socket in it, such as %s/app.sock",
                       entry->written, entry->written);
    else if (!pattern)
        error_describe(err, ENOENT,
                       "%s: cannot tell which file system it is on, from /proc/self/mountinfo",
                       entry->written);
    else
        return 0;
    return policy_origin_blame(&entry->origin, err);
}

static int add_socket(struct draft *draft, enum rule_kind kind, const struct policy_net *entry,
                      const char *key, struct error *err)
{
    const struct resolution found =
        resolve_path(draft->arena, draft->site->root_fd, entry->name, true);
    const uint32_t label = draft_label(draft, &entry->origin, key, entry->written);
    const char *pattern = device_pattern(draft, found.path);
    struct stat st = { 0 };

    resolve_stat(draft->site->root_fd, found.path, &st);
    if (check(entry, pattern, &st, err) < 0)
        return error_result(err);
    if (kind == RULE_NET_DENY) {
        draft_add_literal(draft, kind, found.path, label);
    } else if (private_is_name_service(found.path)) {
        draft_note(
            draft, label, true,
            "grants nothing, because the host's name service would look names up around the rules");
        return 0;
    } else if (st.st_mode && !S_ISSOCK(st.st_mode)) {
        draft_note(draft, label, true, "grants nothing, because %s is not a socket", found.path);
        return 0;
    } else {
        grants_propose(draft, kind, pattern_escape(draft->arena, entry->name), label);
        warn_of_power(draft, entry, found.path, label);
    }
    if (kind == RULE_NET_DENY || !grants_planted_link(draft, &found))
        draft_add_rule(draft, kind, arena_printf(draft->arena, "%s%c", pattern, TABLE_KEY_PORT),
                       label);
    return 0;
}

static void deny_picket_sockets(struct draft *draft)
{
    const uint32_t label = draft_builtin_label(draft, "picket-state");

    for (size_t i = 0; i < draft->site->picket_dirs.count; i++) {
        const char *real = resolve_path(draft->arena, draft->site->root_fd,
                                        draft->site->picket_dirs.items[i], true)
                               .path;
        const char *pattern = device_pattern(draft, real);

        draft_add_literal(draft, RULE_NET_DENY, real, label);
        /* Where the directory is a file system's root, the pattern ends in its slash. */
        if (pattern)
            draft_add_rule(draft, RULE_NET_DENY,
                           arena_strndup(draft->arena, pattern,
                                         strlen(pattern) - (strchr(pattern, '\0')[-1] == '/')),
                           label);
    }
}

static int add_all(struct draft *draft, enum rule_kind kind, const struct policy_nets *entries,
                   const char *key, struct error *err)
{
    for (size_t i = 0; i < entries->count; i++)
        if (entries->items[i].kind == POLICY_NET_UNIX &&
            add_socket(draft, kind, &entries->items[i], key, err) < 0)
            return error_result(err);
    return 0;
}

int sockets_add(struct draft *draft, struct error *err)
{
    const size_t grant_count = draft->grant_count;

    if (add_all(draft, RULE_NET_ALLOW, &draft->policy->net_allow, "network.allow", err) < 0)
        return error_result(err);
    if (draft->grant_count > grant_count || draft->site->spares)
        deny_picket_sockets(draft);
    return add_all(draft, RULE_NET_DENY, &draft->policy->net_deny, "network.deny", err);
}
