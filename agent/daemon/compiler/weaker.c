/* agent/daemon/compiler/weaker.c: never looser in silence. */
#include "agent/daemon/compiler/weaker.h"

#include <errno.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "sandbox/cgroup_home.h"

enum { MAX_NAMED_RULES = 8, MAX_LINES = 100 };

struct refusal {
    const char *rules, *names;
    size_t count;
    bool is_named[SHORTFALL_KINDS];
};

static void add(struct arena *arena, struct compile_gaps *gaps, enum shortfall_kind kind,
                const struct compile_label *label)
{
    ARENA_APPEND(arena, gaps->shortfalls, gaps->shortfall_count,
                 (struct compile_shortfall){ kind, label });
}

static void drop_missing_limits(struct arena *arena, const CgroupHome *cgroups,
                                Resources *resources, struct compile_gaps *gaps)
{
    const uint64_t limits[CGROUP_CONTROLLERS] = { resources->cpu_milli, resources->memory_bytes,
                                                  resources->pids };

    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLERS; i++) {
        const struct compile_label label = { .rule = "resources",
                                             .written = cgroup_controller_name(i) };

        if (limits[i] && !cgroups->controllers[i][0])
            add(arena, gaps, SHORTFALL_RESOURCE_LIMITS, arena_copy(arena, &label, sizeof(label)));
    }
    resources->cpu_milli *= cgroups->controllers[CGROUP_CPU][0] != '\0';
    resources->memory_bytes *= cgroups->controllers[CGROUP_MEMORY][0] != '\0';
    resources->pids *= cgroups->controllers[CGROUP_PIDS][0] != '\0';
}

static void refuse(struct arena *arena, struct refusal *refusal,
                   const struct compile_shortfall *shortfall)
{
    const struct shortfall_info *info = shortfall_describe(shortfall->kind);

    if (refusal->count++ < MAX_NAMED_RULES)
        refusal->rules = arena_printf(arena, "%s\n  %s\n    remedy: %s", refusal->rules,
                                      policy_shortfall_text(arena, shortfall), info->remedy);
    if (!refusal->is_named[shortfall->kind])
        refusal->names = arena_printf(arena, "%s%s%s", refusal->names,
                                      refusal->names[0] ? ", " : "", info->name);
    refusal->is_named[shortfall->kind] = true;
}

static void add_name(struct arena *arena, char ***names, size_t *count, const char *name)
{
    for (size_t i = 0; i < *count; i++)
        if (strcmp((*names)[i], name) == 0)
            return;
    ARENA_APPEND(arena, *names, *count, arena_strdup(arena, name));
}

static void add_line(struct arena *arena, char ***lines, size_t *count, char *line)
{
    if (*count <= MAX_LINES)
        ARENA_APPEND(arena, *lines, *count,
                     *count < MAX_LINES
                         ? line
                         : arena_strdup(arena, "and more; picket policy check lists them all"));
}

static void add_warnings(struct arena *arena, const struct compile_note *notes, size_t count,
                         Compiled *out)
{
    for (size_t i = 0; i < count; i++)
        if (notes[i].is_warning)
            add_line(arena, &out->warnings, &out->n_warnings,
                     arena_printf(arena, "%s: %s", policy_origin_text(arena, &notes[i].origin),
                                  notes[i].text));
}

int weaker_settle(struct arena *arena, const CompileJob *job, const struct plan_request *request,
                  bool scan_fell_short, Compiled *out, struct error *err)
{
    const struct compiled_policy *compiled = request->compiled;
    struct compile_gaps gaps = request->landlock
                                   ? policy_landlock_gaps(arena, request->site->root_fd, compiled)
                                   : (struct compile_gaps){ 0 };
    struct refusal refusal = { .rules = "", .names = "" };

    if (scan_fell_short)
        add(arena, &gaps, SHORTFALL_SCAN_LIMIT, NULL);
    drop_missing_limits(arena, job->cgroups, out->regime->resources, &gaps);
    for (const struct compile_shortfall *each = gaps.shortfalls;
         each < gaps.shortfalls + gaps.shortfall_count; each++) {
        const struct shortfall_info *info = shortfall_describe(each->kind);

        if (info->is_standing) {
            add_name(arena, &out->standing_limits, &out->n_standing_limits, info->name);
        } else if (job->spec->best_effort || policy_accepts(request->policy, each->kind)) {
            add_name(arena, &out->weaker_names, &out->n_weaker_names, info->name);
            add_line(arena, &out->weaker, &out->n_weaker, policy_shortfall_text(arena, each));
        } else {
            refuse(arena, &refusal, each);
        }
    }
    add_warnings(arena, compiled->notes, compiled->note_count, out);
    add_warnings(arena, gaps.notes, gaps.note_count, out);
    if (refusal.count == 0)
        return 0;
    return error_set(
        err, ENOTSUP,
        "this host cannot enforce the policy as written, so nothing was started:%s%s\nto run with "
        "less, add accept_weaker: [%s] to the policy, or pass --best-effort",
        refusal.rules,
        refusal.count > MAX_NAMED_RULES ? "\n  and more; picket policy check lists them all" : "",
        refusal.names);
}
