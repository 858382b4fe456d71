/* sandbox/cgroup_limit.c: a cgroup's resource limits. */
#include "sandbox/cgroup_limit.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/scope.h"
#include "sandbox/record.h"

enum { CPU_PERIOD_US = 100000, CPU_MIN_QUOTA_US = 1000, MILLI = 1000 };
enum { MAX_FILE = 4096, MAX_FILES = 3, DECIMAL = 10, USUAL_PIDS_SHARE = 4 };

/* What each setter below writes, on v2 and on v1. The first holds the limit. */
static const char *const files[CGROUP_CONTROLLERS][2][MAX_FILES] = {
    [CGROUP_CPU] = { { "cpu.max" }, { "cpu.cfs_quota_us", "cpu.cfs_period_us" } },
    [CGROUP_MEMORY] = { { "memory.max", "memory.swap.max" },
                        { "memory.limit_in_bytes", "memory.memsw.limit_in_bytes",
                          "memory.swappiness" } },
    [CGROUP_PIDS] = { { "pids.max" }, { "pids.max" } },
};

uint64_t cgroup_limit_of(const Resources *resources, enum cgroup_controller controller)
{
    if (!resources)
        return 0;

    const uint64_t limits[CGROUP_CONTROLLERS] = { resources->cpu_milli, resources->memory_bytes,
                                                  resources->pids };

    return limits[controller];
}

int cgroup_usual_pids(const CgroupHome *home, uint32_t *out, struct error *err)
{
    static const char *const ceilings[] = { "/proc/sys/kernel/pid_max",
                                            "/proc/sys/kernel/threads-max" };
    SCOPED(arena_release) struct arena arena = { 0 };
    uint64_t most = home->controllers[CGROUP_PIDS][0] ? CGROUP_MOST_PIDS : 0;

    for (size_t i = 0; most && i < COUNT_OF(ceilings); i++) {
        char *text = NULL;
        const int result = file_read(&arena, AT_FDCWD, ceilings[i], MAX_FILE, &text, NULL);

        if (result < 0)
            return error_set(err, -result, "cannot read %s: %s", ceilings[i], strerror(-result));
        most = MIN(most, strtoull(text, NULL, DECIMAL));
    }
    *out = (uint32_t)(most / USUAL_PIDS_SHARE);
    return 0;
}

static int directory_of(const struct cgroup *cgroup, enum cgroup_controller controller)
{
    return cgroup_home_is_v1(cgroup->home, controller) ? cgroup->v1_fds[controller] : cgroup->fd;
}

static int put_number(int dir_fd, const char *file, uint64_t number)
{
    char text[sizeof("18446744073709551615")];

    snprintf(text, sizeof(text), "%" PRIu64, number);
    return file_put(dir_fd, file, text);
}

static int limit_cpu(int dir_fd, bool is_v1, uint64_t milli)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const uint64_t period_us = milli * CPU_PERIOD_US / MILLI >= CPU_MIN_QUOTA_US
                                   ? CPU_PERIOD_US
                                   : CPU_MIN_QUOTA_US * MILLI;
    const uint64_t quota_us = milli * period_us / MILLI;

    if (is_v1)
        return put_number(dir_fd, "cpu.cfs_period_us", period_us)
                   ?: put_number(dir_fd, "cpu.cfs_quota_us", quota_us);
    return file_put(dir_fd, "cpu.max",
                    arena_printf(&arena, "%" PRIu64 " %" PRIu64, quota_us, period_us));
}

/* Swap is limited too, or memory past the limit would only move there. */
static int limit_memory(int dir_fd, bool is_v1, uint64_t bytes)
{
    int result = put_number(dir_fd, is_v1 ? "memory.limit_in_bytes" : "memory.max", bytes);

    if (result < 0)
        return result;
    result = is_v1 ? put_number(dir_fd, "memory.memsw.limit_in_bytes", bytes)
                   : put_number(dir_fd, "memory.swap.max", 0);
    if (result != -ENOENT)
        return result;
    return is_v1 ? put_number(dir_fd, "memory.swappiness", 0) : 0;
}

static int limit_pids(int dir_fd, bool is_v1, uint64_t pids)
{
    (void)is_v1;
    return pids > CGROUP_MOST_PIDS ? file_put(dir_fd, "pids.max", "max")
                                   : put_number(dir_fd, "pids.max", pids);
}

static int set_limit(const struct cgroup *cgroup, enum cgroup_controller controller, uint64_t limit,
                     struct error *err)
{
    static int (*const setters[CGROUP_CONTROLLERS])(
        int, bool, uint64_t) = { limit_cpu, limit_memory, limit_pids };
    const int result = setters[controller](directory_of(cgroup, controller),
                                           cgroup_home_is_v1(cgroup->home, controller), limit);

    return result < 0 ? error_set(err, -result, "the kernel refuses the value of resources.%s: %s",
                                  cgroup_controller_name(controller), strerror(-result))
                      : 0;
}

int cgroup_limit(const struct cgroup *cgroup, const Resources *resources, struct error *err)
{
    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLERS; i++) {
        const uint64_t limit = cgroup_limit_of(resources, i);

        /* The init is not the policy's to count. */
        if (limit && set_limit(cgroup, i, limit + (i == CGROUP_PIDS), err) < 0)
            return error_result(err);
    }
    return 0;
}

/* `text` is the controller's files, one after another. No limit is "max" or -1. */
static uint64_t parse_limit(enum cgroup_controller controller, const char *text)
{
    char *rest = NULL;
    const uint64_t number = strtoull(text, &rest, DECIMAL);

    if (!isdigit((unsigned char)text[0]))
        return UINT64_MAX;
    return controller == CGROUP_CPU ? number * MILLI / (strtoull(rest, NULL, DECIMAL) ?: 1)
                                    : number;
}

void cgroup_hold(const struct cgroup *cgroup, const Resources *resources, bool has_init)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct error ignored;

    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLERS; i++) {
        const uint64_t written = cgroup_limit_of(resources, i);
        const uint64_t limit = written + (has_init && i == CGROUP_PIDS);
        const char *const *names = files[i][cgroup_home_is_v1(cgroup->home, i)];
        const char *all = "";
        char *text = NULL;

        for (size_t j = 0; written && j < MAX_FILES && names[j]; j++)
            if (file_read(&arena, directory_of(cgroup, i), names[j], MAX_FILE, &text, NULL) == 0)
                all = arena_printf(&arena, "%s%s", all, text);
        if (written && parse_limit(i, all) > limit)
            set_limit(cgroup, i, limit, &ignored);
    }
}

int cgroup_tighten(struct arena *arena, const struct cgroup *cgroup, const Resources *resources,
                   Foreign *foreign, struct error *err)
{
    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLERS; i++) {
        const char *const *names = files[i][cgroup_home_is_v1(cgroup->home, i)];
        const uint64_t limit = cgroup_limit_of(resources, i);
        const size_t kept = foreign->n_settings;
        const char *all = "";

        for (size_t j = 0; limit && j < MAX_FILES && names[j]; j++) {
            CgroupSetting *setting = RECORD_NEW(arena, CgroupSetting, cgroup_setting);

            setting->controller = i;
            setting->file = arena_strdup(arena, names[j]);
            if (file_read(arena, directory_of(cgroup, i), names[j], MAX_FILE, &setting->text,
                          NULL) < 0)
                continue;
            ARENA_APPEND(arena, foreign->settings, foreign->n_settings, setting);
            all = arena_printf(arena, "%s%s", all, setting->text);
        }
        if (limit == 0 || parse_limit(i, all) <= limit)
            foreign->n_settings = kept;
        else if (set_limit(cgroup, i, limit, err) < 0)
            return error_result(err);
    }
    return 0;
}

/* Backwards, since v1 refuses a memory limit above that for memory and swap. */
void cgroup_restore(const struct cgroup *cgroup, const Foreign *foreign)
{
    for (size_t i = foreign->n_settings; cgroup->home && i-- > 0;) {
        const CgroupSetting *setting = foreign->settings[i];

        if (setting->controller < CGROUP_CONTROLLERS)
            file_put(directory_of(cgroup, setting->controller), setting->file, setting->text);
    }
}

uint64_t cgroup_limit_hits(const struct cgroup *cgroup, enum cgroup_controller controller)
{
    const int dir_fd = directory_of(cgroup, controller);

    if (controller == CGROUP_PIDS)
        return cgroup_counter(dir_fd, "pids.events", "max");
    return cgroup_counter(dir_fd,
                          cgroup_home_is_v1(cgroup->home, controller) ? "memory.oom_control"
                                                                      : "memory.events",
                          "oom_kill");
}
