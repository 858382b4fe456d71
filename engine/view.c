/* engine/view.c: choose the mounts and Landlock grants that give each point its rights.
 *
 * Landlock only ever adds rights on the way down a tree, so mounts take away the rest. Under lsm,
 * only private directories and what shows through them need a mount. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/arena.h"
#include "base/path.h"
#include "base/scope.h"
#include "engine/points.h"
#include "policy/resolve.h"
#include "sandbox/record.h"

enum { MAX_STUBS = 512 };

enum content {
    CONTENT_HOST,
    CONTENT_OWN,    /* a private directory */
    CONTENT_SHELL,  /* nothing but what later steps put there */
    CONTENT_MASKED, /* nothing */
};

/* How things stand at a point and beneath it. */
struct frame {
    const struct frame *outer;
    const char *path;
    const char *mount; /* the nearest mount point of ours */
    enum content content;
    bool read_only, no_exec, no_devices;
    bool read, write, exec; /* what Landlock grants */
};

struct view {
    struct arena *arena;
    const struct plan_request *request;
    const struct points *points;
    Plan *plan;
    const char *last_pinned;
};

struct wish {
    bool read, write, exec, map, connect;
};

static struct wish wish_of(const struct view *view, const struct point *point)
{
    const struct table_verdict verdict = table_judge(&view->request->compiled->table, point->path);

    if (S_ISSOCK(point->mode) && table_allows(&verdict, TABLE_NET))
        return (struct wish){ .connect = true };
    if (point->traits & POINT_CLOSED)
        return (struct wish){ 0 };
    /* The kernel opens the loader for execution whenever it starts a program. */
    return (
        struct wish){ table_allows(&verdict, TABLE_READ), table_allows(&verdict, TABLE_WRITE),
                      table_allows(&verdict, point->traits & POINT_LOADER ? TABLE_MAP : TABLE_EXEC),
                      table_allows(&verdict, TABLE_MAP), false };
}

static bool is_wanted(struct wish wish)
{
    return wish.read || wish.connect;
}

static MountStep *add_step(struct view *view, MountStep__Kind kind, const char *path,
                           bool is_directory)
{
    MountStep *step = RECORD_NEW(view->arena, MountStep, mount_step);

    step->kind = kind;
    step->path = arena_strdup(view->arena, path);
    step->is_directory = is_directory;
    ARENA_APPEND(view->arena, view->plan->mounts, view->plan->n_mounts, step);
    return step;
}

/* Renaming a directory takes the mounts beneath it along, and frees their paths for new files. */
static void pin_ancestors(struct view *view, const struct frame *frame, const char *path)
{
    if (frame->content != CONTENT_HOST || frame->read_only || !view->request->landlock)
        return;
    for (const char *slash = path + strlen(frame->mount); (slash = strchr(slash + 1, '/'));) {
        const char *ancestor = arena_strndup(view->arena, path, (size_t)(slash - path));

        if (view->last_pinned && path_is_within(view->last_pinned, ancestor))
            continue;
        add_step(view, MOUNT_STEP__KIND__PIN, ancestor, true);
        view->last_pinned = ancestor;
    }
}

static MountStep *mount_at(struct view *view, struct frame *frame, const struct point *point,
                           MountStep__Kind kind, enum content content)
{
    pin_ancestors(view, frame, point->path);

    MountStep *step = add_step(view, kind, point->path, S_ISDIR(point->mode) || point->mode == 0);

    step->create = frame->content != CONTENT_HOST;
    frame->content = content;
    frame->mount = point->path;
    return step;
}

static void set_flags(const struct view *view, struct frame *frame, MountStep *step,
                      struct wish wish)
{
    step->read_only = frame->read_only = view->request->landlock && !wish.write;
    step->no_exec = frame->no_exec = view->request->landlock && !wish.map;
}

static void grant(struct view *view, struct frame *frame, const struct point *point,
                  struct wish wish)
{
    if (!view->request->landlock || S_ISLNK(point->mode) ||
        (wish.read <= frame->read && wish.write <= frame->write && wish.exec <= frame->exec &&
         !wish.connect))
        return;

    LandlockGrant *rule = RECORD_NEW(view->arena, LandlockGrant, landlock_grant);

    rule->path = arena_strdup(view->arena, point->path);
    frame->read |= rule->read = wish.read;
    frame->write |= rule->write = wish.write;
    frame->exec |= rule->exec = wish.exec;
    rule->connect = wish.connect;
    ARENA_APPEND(view->arena, view->plan->grants, view->plan->n_grants, rule);
}

/* Whether a step will be needed at the path or beneath it. Such points follow `point` directly. */
static bool leads_somewhere(const struct view *view, const struct point *point, const char *path)
{
    const struct point *end = view->points->items + view->points->count;

    for (const struct point *inner = point + 1;
         inner < end && path_is_within(inner->path, point->path); inner++)
        if (inner->mode && path_is_within(inner->path, path) &&
            (is_wanted(wish_of(view, inner)) || (inner->traits & POINT_LINK) ||
             strcmp(inner->path, view->request->site->workspace) == 0))
            return true;
    return false;
}

/* Gives a shell the host's names, so that a try at one is refused, and becomes an event, where it
 * would otherwise find nothing. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the points */
static void add_stubs(struct view *view, const struct point *shell, const char *path)
{
    const int root_fd = view->request->site->root_fd;
    const int fd = openat(root_fd, path + 1, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    SCOPED(scope_closedir) DIR *dir = fd < 0 ? NULL : memory_or_abort(fdopendir(fd));
    size_t count = 0;

    for (const struct dirent *entry; dir && count++ < MAX_STUBS && (entry = readdir(dir));) {
        const char *inner = path_join(view->arena, path, entry->d_name);
        char target[PATH_MAX];
        struct stat st;

        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0 ||
            resolve_stat(root_fd, inner, &st) < 0)
            continue;

        const ssize_t length =
            S_ISLNK(st.st_mode) ? readlinkat(fd, entry->d_name, target, sizeof(target)) : -1;
        const struct point here = { .path = inner };

        if (length >= 0)
            add_step(view, MOUNT_STEP__KIND__LINK, inner, false)->link_target =
                arena_strndup(view->arena, target, (size_t)length);
        else if (!leads_somewhere(view, shell, inner))
            add_step(view, MOUNT_STEP__KIND__STUB, inner, S_ISDIR(st.st_mode));
        else if (S_ISDIR(st.st_mode) && !wish_of(view, &here).read)
            add_stubs(view, shell, inner);
    }
}

static void hide(struct view *view, struct frame *frame, const struct point *point)
{
    const bool is_shell = S_ISDIR(point->mode) && ((point->traits & (POINT_WINDOW | POINT_SHELL)) ||
                                                   leads_somewhere(view, point, point->path));
    MountStep *step = is_shell
                          ? mount_at(view, frame, point, MOUNT_STEP__KIND__SHELL, CONTENT_SHELL)
                          : mount_at(view, frame, point, MOUNT_STEP__KIND__MASK, CONTENT_MASKED);

    step->optional = S_ISSOCK(point->mode);
    frame->read_only = true;
    if (is_shell)
        add_stubs(view, point, point->path);
}

static void show(struct view *view, struct frame *frame, const struct point *point,
                 struct wish wish)
{
    MountStep *step = mount_at(view, frame, point, MOUNT_STEP__KIND__SHOW, CONTENT_HOST);

    set_flags(view, frame, step, wish);
    /* A read-only mount does not keep a device from being written. */
    frame->no_devices = frame->write && !wish.write;
    step->no_devices = frame->no_devices;
}

static void place_among_host(struct view *view, struct frame *frame, const struct point *point,
                             struct wish wish)
{
    /* A device is written whatever its mount says, and its mode had better not be. */
    const bool is_device = S_ISCHR(point->mode) || S_ISBLK(point->mode);
    const bool writes_mount = wish.write && (!is_device || frame->no_devices);
    const bool may_be_code = S_ISDIR(point->mode) || S_ISREG(point->mode);

    if (!view->request->landlock || point->mode == 0)
        return;
    if (S_ISLNK(point->mode)) {
        if (!wish.write && !frame->read_only)
            show(view, frame, point, wish);
    } else if (wish.connect) {
        grant(view, frame, point, wish);
    } else if (!wish.read) {
        if (frame->read || (point->traits & POINT_SHELL) || S_ISSOCK(point->mode))
            hide(view, frame, point);
    } else {
        if ((frame->read_only ? writes_mount : !wish.write) ||
            (may_be_code && wish.map == frame->no_exec))
            show(view, frame, point, wish);
        grant(view, frame, point, wish);
    }
}

static void place_among_own(struct view *view, struct frame *frame, const struct point *point,
                            struct wish wish)
{
    const bool is_shown =
        frame->content == CONTENT_SHELL ? is_wanted(wish) : (point->traits & POINT_WINDOW) != 0;

    if (point->traits & POINT_LINK) {
        add_step(view, MOUNT_STEP__KIND__LINK, point->path, false)->link_target =
            arena_strdup(view->arena, point->link_target);
    } else if (is_shown && point->mode && !S_ISLNK(point->mode)) {
        if (is_wanted(wish) || !view->request->landlock) {
            show(view, frame, point, wish);
            grant(view, frame, point, wish);
        } else {
            hide(view, frame, point);
        }
    } else if (frame->content == CONTENT_OWN && view->request->landlock && !wish.write &&
               !(point->traits & POINT_CLOSED)) {
        /* Nothing of the host's is here, but the sandbox must not make something of its own. */
        mount_at(view, frame, point, MOUNT_STEP__KIND__MASK, CONTENT_MASKED);
    } else if (strcmp(point->path, view->request->site->workspace) == 0) {
        add_step(view, MOUNT_STEP__KIND__STUB, point->path, true)->mode = S_IXUSR;
    }
}

static void place(struct view *view, struct frame *frame, const struct point *point)
{
    const struct wish wish = wish_of(view, point);

    if (frame->content == CONTENT_MASKED)
        return;
    if ((point->traits & POINT_PRIVATE) && wish.read) {
        MountStep *step = mount_at(view, frame, point, MOUNT_STEP__KIND__PRIVATE, CONTENT_OWN);

        step->mode = (point->mode & ALLPERMS) | S_IRWXU;
        set_flags(view, frame, step, wish);
        grant(view, frame, point, wish);
        view->plan->has_inside |=
            strcmp(point->path, view->request->site->inside_dir) == 0 && wish.write;
    } else if ((point->traits & POINT_PRIVATE) && frame->content != CONTENT_SHELL) {
        hide(view, frame, point); /* it is blocked as well */
    } else if (frame->content == CONTENT_HOST) {
        place_among_host(view, frame, point, wish);
    } else {
        place_among_own(view, frame, point, wish);
    }
}

void points_lay_out(struct arena *arena, const struct plan_request *request,
                    const struct points *points, Plan *plan)
{
    struct view view = { .arena = arena, .request = request, .points = points, .plan = plan };
    const struct wish everywhere = wish_of(&view, &points->items[0]);
    struct frame root = { .path = "/", .mount = "/" };
    const struct frame *outer = &root;

    plan->landlock = request->landlock;
    plan->read_only = root.read_only = request->landlock && !everywhere.write;
    plan->no_exec = root.no_exec =
        request->landlock && !everywhere.map && (everywhere.read || request->compiled->exec_listed);
    grant(&view, &root, &points->items[0], everywhere);
    for (const struct point *point = points->items + 1; point < points->items + points->count;
         point++) {
        while (outer->outer && !path_is_within(point->path, outer->path))
            outer = outer->outer;

        struct frame *frame = arena_copy(arena, outer, sizeof(*outer));

        frame->outer = outer;
        frame->path = point->path;
        place(&view, frame, point);
        outer = frame;
    }
}
