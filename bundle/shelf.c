/* bundle/shelf.c: a bundle's files, in memory. */
#include "bundle/shelf.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"

char *shelf_tidy(struct arena *arena, const char *path, bool folds)
{
    char *rest = arena_strdup(arena, path);
    char *start = arena_alloc(arena, strlen(path) + 2), *end = start;

    for (const char *name; (name = strsep(&rest, "/"));) {
        if (folds && strcmp(name, "..") == 0) {
            if (!(end = strrchr(start, '/')))
                return NULL;
            *end = '\0';
        } else if (name[0] && strcmp(name, ".") != 0) {
            end = stpcpy(stpcpy(end, "/"), name);
        }
    }
    return start + (start[0] == '/');
}

int shelf_check_name(const char *name, struct error *err)
{
    SCOPED(arena_release) struct arena scratch = { 0 };

    if (strlen(name) > SHELF_MAX_NAME)
        return error_set(err, ENAMETOOLONG,
                         "a file's path passes the limit of %d bytes; shorten it", SHELF_MAX_NAME);

    const char *shown = text_for_terminal(&scratch, name);

    if (strcmp(shown, name) != 0 || strchr(name, '\\'))
        return error_set(err, EINVAL,
                         "the path '%s' holds a backslash or a byte that cannot be shown; rename "
                         "it, and part directories with /",
                         shown);
    if (name[0] == '/' || strstr(arena_printf(&scratch, "/%s/", name), "/../"))
        return error_set(
            err, EINVAL,
            "the path '%s' is absolute or has '..', so it could lead out of the bundle", name);
    return 0;
}

static const struct shelf_file *find(const struct shelf *shelf, const char *name)
{
    for (size_t i = 0; i < shelf->count; i++)
        if (strcmp(shelf->files[i].name, name) == 0)
            return &shelf->files[i];
    return NULL;
}

static int refuse_size(struct error *err)
{
    return error_set(err, EFBIG, "the bundle passes the limit of %d MiB; make its policies smaller",
                     SHELF_MAX_MIB);
}

int shelf_add(struct shelf *shelf, struct shelf_file file, struct error *err)
{
    if (shelf_check_name(file.name, err) < 0)
        return error_result(err);
    file.name = shelf_tidy(shelf->arena, file.name, false);
    if (find(shelf, file.name))
        return error_set(err, EEXIST, "the bundle holds '%s' twice", file.name);
    if (shelf->count == SHELF_MAX_FILES)
        return error_set(err, EFBIG, "the bundle passes the limit of %d files; join some of them",
                         SHELF_MAX_FILES);
    if (file.size > ((size_t)SHELF_MAX_MIB << 20) - shelf->bytes)
        return refuse_size(err);
    shelf->bytes += file.size;
    ARENA_APPEND(shelf->arena, shelf->files, shelf->count, file);
    return 0;
}

static int read_in(struct shelf *shelf, const char *name, struct error *err)
{
    const char *path = path_join(shelf->arena, shelf->directory, name);
    SCOPED(scope_close) const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    struct stat st;
    char *text = NULL;
    size_t size = 0;

    if (fd < 0 || fstat(fd, &st) < 0)
        return error_set(err, errno, "cannot read %s: %m; check the path", path);
    if (!S_ISREG(st.st_mode))
        return error_set(err, EINVAL, "%s is not a regular file; name a YAML file", path);

    const int result = file_read_fd(shelf->arena, fd, SHELF_MAX_MIB << 20, &text, &size);

    if (result == -EFBIG)
        return refuse_size(err);
    if (result < 0)
        return error_set(err, -result, "cannot read %s: %s", path, strerror(-result));
    return shelf_add(shelf, (struct shelf_file){ name, text, size }, err);
}

int shelf_get(struct shelf *shelf, const char *name, struct shelf_file *out, struct error *err)
{
    if (shelf_check_name(name, err) < 0 ||
        (shelf->directory && !find(shelf, name) && read_in(shelf, name, err) < 0))
        return error_result(err);

    const struct shelf_file *file = find(shelf, name);

    if (!file)
        return error_set(err, ENOENT, "the bundle lacks '%s'; make it with `picket bundle build`",
                         name);
    *out = *file;
    return 0;
}
