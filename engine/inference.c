/* engine/inference.c: decide whether a call that failed under landlock was a denial. */
#include "engine/inference.h"

#include <fcntl.h>
#include <string.h>

#include "base/arena.h"
#include "base/path.h"
#include "base/scope.h"
#include "policy/resolve.h"

enum { SHEBANG_MAX = 256, MAX_INTERPRETERS = 4 };

struct file {
    const char *path;
    struct table_verdict verdict;
    bool is_missing, is_masked;
    mode_t mode;
};

static struct file look_up(struct arena *arena, const struct inference_view *view, const char *path,
                           bool follow)
{
    struct resolution found = resolve_path(arena, view->root_fd, path, follow);
    struct stat st = { 0 };
    int result = resolve_stat(view->root_fd, found.path, &st);

    const bool is_masked = result == -EACCES || (result == 0 && (st.st_mode & ALLPERMS) == 0);

    /* A mask hides what is there, and whether anything is. */
    if (result < 0 || (st.st_mode & ALLPERMS) == 0)
        result = resolve_stat(view->host_root_fd, found.path, &st);
    if (path_is_within(found.path, RESOLVE_PROC_SELF)) {
        found.path = resolve_key(arena, found.path);
        result = 0;
    }
    return (struct file){ found.path, table_judge(&view->table, found.path), result == -ENOENT,
                          is_masked, st.st_mode };
}

static bool lacks(struct attempt *attempt, const struct file *file, enum table_right right)
{
    if (table_allows(&file->verdict, right))
        return false;
    attempt->rule = file->verdict.rule[right];
    if (table_is_unlisted(&file->verdict, right))
        attempt->cause = CAUSE_NOT_LISTED;
    return true;
}

static const char *interpreter_of(struct arena *arena, const struct inference_view *view,
                                  const struct file *script)
{
    SCOPED(scope_close)
    const int fd = S_ISREG(script->mode)
                       ? openat(view->root_fd, script->path + 1,
                                O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
                       : -1;
    char line[SHEBANG_MAX + 1] = { 0 };

    if (fd < 0 || read(fd, line, SHEBANG_MAX) < 2 || strncmp(line, "#!", 2) != 0)
        return NULL;

    const char *name = line + 2 + strspn(line + 2, " \t");

    return name[0] == '/' ? arena_strndup(arena, name, strcspn(name, " \t\n")) : NULL;
}

/* The call names the script, though it may be the interpreter that was refused. */
static bool judge_exec(struct arena *arena, const struct inference_view *view, struct file file,
                       struct engine_denial *denial)
{
    for (int i = 0; i < MAX_INTERPRETERS && !file.is_missing && !S_ISDIR(file.mode); i++) {
        denial->target = file.path;
        if (lacks(&denial->record.attempt, &file, TABLE_EXEC))
            return true;

        const char *interpreter = interpreter_of(arena, view, &file);

        if (!interpreter)
            break;
        file = look_up(arena, view, interpreter, true);
    }
    return false;
}

static bool judge_move(struct attempt *attempt, const struct file *from, const struct file *to)
{
    if (attempt->op == DENIAL_RENAME) {
        if (lacks(attempt, from, TABLE_WRITE) || lacks(attempt, to, TABLE_WRITE))
            return true;
        attempt->cause = CAUSE_MOVES_RULES;
        return S_ISDIR(from->mode) && from->verdict.tree != to->verdict.tree;
    }
    if (lacks(attempt, from, TABLE_READ) || lacks(attempt, to, TABLE_WRITE))
        return true;
    attempt->cause = CAUSE_GAINS_RIGHTS;
    return lacks(attempt, from, TABLE_WRITE);
}

/* Landlock's grant is of the socket that was there at the start, so it refuses an allowed one that
 * has been made anew. */
static bool judge_socket(const struct inference_view *view, struct attempt *attempt,
                         const struct file *socket)
{
    if (!lacks(attempt, socket, TABLE_NET))
        return faccessat(view->root_fd, socket->path + 1, W_OK, AT_EACCESS) == 0;
    if (attempt->rule != 0)
        attempt->cause = CAUSE_RULE;
    return true;
}

static bool judge_call(struct arena *arena, const struct inference_view *view, struct file file,
                       struct engine_denial *denial)
{
    struct attempt *attempt = &denial->record.attempt;

    switch (attempt->op) {
    case DENIAL_CONNECT_UNIX:
    case DENIAL_SEND_UNIX:
        return judge_socket(view, attempt, &file);
    case DENIAL_READ:
        return lacks(attempt, &file, TABLE_READ);
    case DENIAL_MAP:
        return lacks(attempt, &file, TABLE_MAP);
    case DENIAL_EXEC:
        return judge_exec(arena, view, file, denial);
    case DENIAL_RENAME:
    case DENIAL_LINK: {
        const struct file to = look_up(arena, view, denial->to, false);

        denial->to = to.path;
        return judge_move(attempt, &file, &to);
    }
    default:
        return lacks(attempt, &file, TABLE_WRITE);
    }
}

/* One that was to make the file may also have met a directory that is closed to its user. */
static bool has_gone(struct arena *arena, const struct inference_view *view,
                     const struct file *file, uint32_t traits, enum denial_op op)
{
    if (!file->is_missing || file->is_masked || !(traits & CALL_FOUND) || op == DENIAL_CREATE ||
        path_is_within(file->path, "/proc"))
        return false;
    return !(traits & CALL_CREATES) ||
           faccessat(view->root_fd, arena_printf(arena, ".%s", path_parent(arena, file->path)),
                     W_OK, AT_EACCESS) == 0 ||
           errno == ENOENT;
}

enum inference inference_judge(struct arena *arena, const struct inference_view *view,
                               struct engine_denial *denial)
{
    struct attempt *attempt = &denial->record.attempt;
    const uint32_t traits = MOVE(attempt->detail, 0);
    const enum denial_op op = attempt->op;
    const bool is_socket_call = op == DENIAL_CONNECT_UNIX || op == DENIAL_SEND_UNIX;

    attempt->cause = is_socket_call ? CAUSE_OUTSIDE_SOCKET : CAUSE_RULE;
    if (denial->target[0] != '/')
        return is_socket_call ? INFERENCE_EVENT : INFERENCE_NOTHING;

    struct file file = look_up(arena, view, denial->target, traits & CALL_FOLLOWS);

    denial->target = file.path;
    if (file.is_missing && (traits & CALL_CREATES))
        attempt->op = DENIAL_CREATE;
    if (attempt->op == DENIAL_CREATE && lacks(attempt, &file, TABLE_WRITE))
        return INFERENCE_EVENT;

    const bool is_late = has_gone(arena, view, &file, traits, op);

    /* Without the mask, or the read-only mount, the call would have failed all the same. */
    if (MOVE(file.is_missing, false) && !is_late)
        return INFERENCE_NOTHING;
    return judge_call(arena, view, file, denial) ? INFERENCE_EVENT
           : is_late                             ? INFERENCE_TOO_LATE
                                                 : INFERENCE_NOTHING;
}

enum inference inference_observe(struct arena *arena, const struct inference_view *view,
                                 struct engine_denial *call)
{
    struct attempt *attempt = &call->record.attempt;
    const uint32_t traits = MOVE(attempt->detail, 0);

    if (call->target[0] != '/')
        return INFERENCE_NOTHING;
    if (!(traits & CALL_IS_REAL))
        call->target = resolve_path(arena, view->root_fd, call->target, traits & CALL_FOLLOWS).path;
    if (call->to[0])
        call->to = resolve_path(arena, view->root_fd, call->to, false).path;

    const struct table_verdict verdict = table_judge(&view->table, call->target);

    /* A socket with no rule is the sandbox's own. */
    attempt->rule = verdict.rule[TABLE_NET];
    return attempt->op != DENIAL_CONNECT_UNIX || table_allows(&verdict, TABLE_NET)
               ? INFERENCE_EVENT
               : INFERENCE_NOTHING;
}
