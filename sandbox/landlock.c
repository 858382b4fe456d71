/* sandbox/landlock.c: turn a plan's grants into a Landlock domain. */
#include "sandbox/landlock.h"

#include <linux/landlock.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/scope.h"

/* Newer than the oldest headers that we build with. */
#define ACCESS_TRUNCATE (1ULL << 14)
#define ACCESS_RESOLVE_UNIX (1ULL << 16)
#define SCOPE_ABSTRACT_SOCKETS (1ULL << 0)
#define SCOPE_SIGNALS (1ULL << 1)
enum { ABI_TRUNCATE = 3, ABI_SCOPES = 6 };

struct ruleset {
    uint64_t files, ports, scopes;
};

static const uint64_t access_read = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
static const uint64_t access_write =
    LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
    LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
    LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK |
    LANDLOCK_ACCESS_FS_MAKE_SYM | LANDLOCK_ACCESS_FS_REFER | ACCESS_TRUNCATE;
static const uint64_t access_of_files = LANDLOCK_ACCESS_FS_READ_FILE |
                                        LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_EXECUTE |
                                        ACCESS_TRUNCATE | ACCESS_RESOLVE_UNIX;

int landlock_abi(void)
{
    static long abi;

    if (abi <= 0)
        abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    return abi < 0 ? -errno : (int)abi;
}

static uint64_t access_known(int abi)
{
    return ((access_read | access_write | LANDLOCK_ACCESS_FS_EXECUTE) &
            ~(abi < ABI_TRUNCATE ? ACCESS_TRUNCATE : 0)) |
           (abi < LANDLOCK_ABI_SOCKET_PATHS ? 0 : ACCESS_RESOLVE_UNIX);
}

int landlock_create(int *out_fd, struct error *err)
{
    const int abi = landlock_abi();

    if (abi == -ENOSYS || abi == -EOPNOTSUPP)
        return error_set(err, -abi, "Landlock is not %s",
                         abi == -ENOSYS ? "built into this kernel"
                                        : "on this kernel's list of security modules");
    if (abi >= 0 && abi < LANDLOCK_ABI_OLDEST)
        return error_set(err, ENOTSUP, "Landlock ABI %d is too old; %d is needed", abi,
                         LANDLOCK_ABI_OLDEST);

    const struct ruleset ruleset = { .files = access_known(abi),
                                     .scopes = abi < ABI_SCOPES
                                                   ? 0
                                                   : SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS };
    const long fd = syscall(SYS_landlock_create_ruleset, &ruleset, sizeof(ruleset), 0);

    if (fd < 0)
        return error_set(err, errno, "cannot make a Landlock ruleset: %m");
    *out_fd = (int)fd;
    return 0;
}

int landlock_grant(int ruleset_fd, int file_fd, const LandlockGrant *grant, struct error *err)
{
    const uint64_t wanted = (grant->read ? access_read : 0) | (grant->write ? access_write : 0) |
                            (grant->exec ? LANDLOCK_ACCESS_FS_EXECUTE : 0) |
                            (grant->connect ? ACCESS_RESOLVE_UNIX : 0);
    struct stat st;

    if (fstat(file_fd, &st) < 0)
        return error_set(err, errno, "cannot grant %s: %m", grant->path);

    const bool is_directory = S_ISDIR(st.st_mode);
    const struct landlock_path_beneath_attr rule = {
        .allowed_access =
            wanted & access_known(landlock_abi()) & (is_directory ? ~0ULL : access_of_files),
        .parent_fd = file_fd,
    };

    if (rule.allowed_access &&
        syscall(SYS_landlock_add_rule, ruleset_fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
        return error_set(err, errno, "Landlock refuses a rule for %s: %m", grant->path);
    return 0;
}

int landlock_enter(int ruleset_fd)
{
    return syscall(SYS_landlock_restrict_self, ruleset_fd, 0) < 0 ? -errno : 0;
}
