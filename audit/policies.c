/* audit/policies.c: the texts of policies, kept beside the log by their hashes. */
#include "audit/policies.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"

#define SUFFIX ".yaml"
#define DRAFT_FILE "policy"

enum { BLOCK_BYTES = 4096 };

char *policies_path(struct arena *arena, const char *directory, const char *sha256)
{
    return arena_printf(arena, "%s/" POLICIES_DIRECTORY "/%s" SUFFIX, directory, sha256);
}

uint64_t policies_cost(uint64_t size)
{
    return (size / BLOCK_BYTES + 1) * BLOCK_BYTES;
}

static int compare(const void *left, const void *right)
{
    const struct policy_file *a = left, *b = right;

    return (a->used_ns > b->used_ns) - (a->used_ns < b->used_ns);
}

int policies_list(struct arena *arena, const char *directory, struct policy_files *out,
                  struct error *err)
{
    const char *path = path_join(arena, directory, POLICIES_DIRECTORY);
    SCOPED(scope_closedir) DIR *dir = opendir(path);
    struct policy_files found = { 0 };

    if (!dir && errno != ENOENT)
        return error_set(err, errno, "cannot list %s: %m", path);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        struct policy_file file = { 0 };
        struct stat st;

        memcpy(file.name.hex, entry->d_name, strnlen(entry->d_name, CHAIN_DIGITS));
        if (!chain_is_hex(file.name.hex, CHAIN_DIGITS) ||
            strcmp(entry->d_name + CHAIN_DIGITS, SUFFIX) != 0 ||
            fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        file.bytes = policies_cost((uint64_t)st.st_size);
        file.used_ns = (uint64_t)st.st_mtim.tv_sec * CLOCK_NS_PER_S + (uint64_t)st.st_mtim.tv_nsec;
        ARENA_APPEND(arena, found.items, found.count, file);
    }
    if (found.count > 0)
        qsort(found.items, found.count, sizeof(*found.items), compare);
    *out = found;
    return 0;
}

int64_t policies_touch(const char *directory, const char *sha256)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *path = policies_path(&arena, directory, sha256);
    struct stat st;

    if (lstat(path, &st) < 0)
        return -1;
    utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW);
    return st.st_size;
}

int policies_write(const char *directory, const char *sha256, const void *bytes, size_t size,
                   struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *folder = path_join(&arena, directory, POLICIES_DIRECTORY);
    const char *path = policies_path(&arena, directory, sha256);
    /* One name for every draft, so that kills cannot pile them up. */
    const char *draft = path_join(&arena, folder, DRAFT_FILE);
    int result = mkdir(folder, S_IRWXU) < 0 && errno != EEXIST
                     ? -errno
                     : file_replace(AT_FDCWD, draft, bytes, size);

    if (result == 0 && rename(draft, path) < 0)
        result = -errno;
    return result < 0 ? error_set(err, -result, "cannot write %s: %s", path, strerror(-result)) : 0;
}

int policies_check(const char *directory, const struct chain_hash *name, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *path = policies_path(&arena, directory, name->hex);
    SCOPED(scope_close) const int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    char *bytes = NULL;
    size_t size = 0;
    const int result =
        fd < 0 ? -errno : file_read_fd(&arena, fd, POLICIES_MAX_BYTES, &bytes, &size);

    if (result == -EFBIG || result == -ELOOP || result == -EISDIR)
        return false;
    if (result < 0)
        return error_set(err, -result, "cannot read %s: %s", path, strerror(-result));

    const struct chain_hash hash = chain_hash_bytes(bytes, size);

    return chain_equal(&hash, name);
}

uint64_t policies_prune(const char *directory, uint64_t before_ns, uint64_t max_bytes)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct policy_files files = { 0 };
    struct error unheard;
    uint64_t total = 0;

    policies_list(&arena, directory, &files, &unheard);
    for (size_t i = 0; i < files.count; i++)
        total += files.items[i].bytes;
    for (size_t i = 0; i < files.count; i++)
        if ((total > max_bytes || files.items[i].used_ns < before_ns) &&
            unlink(policies_path(&arena, directory, files.items[i].name.hex)) == 0)
            total -= files.items[i].bytes;
    return total;
}
