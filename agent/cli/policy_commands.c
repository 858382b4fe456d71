/* agent/cli/policy_commands.c: `picket policy check` and `explain`, which need no supervisor. */
#include <fcntl.h>
#include <string.h>

#include "agent/cli/caller.h"
#include "agent/cli/commands.h"
#include "agent/cli/options.h"
#include "agent/cli/print.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/environment.h"
#include "policy/explain.h"
#include "policy/transplant.h"
#include "sandbox/container.h"
#include "sandbox/layout.h"

#define NO_IMAGE "the policy is for a container, whose image was not consulted"

static const char *const op_names[] = {
    [EXPLAIN_READ] = "read",
    [EXPLAIN_WRITE] = "write",
    [EXPLAIN_EXEC] = "exec",
    [EXPLAIN_CONNECT] = "connect",
};

/* A policy, compiled as `run` would compile it from here. */
struct study {
    struct caller caller;
    const char *picket_dirs[LAYOUT_PICKET_DIRS];
    struct compile_site site;
    struct policy policy;
    struct compiled_policy compiled;
    struct policy host_policy; /* these two only for a container's */
    struct transplant transplant;
};

static void study_close(struct study *study)
{
    scope_close(&study->site.root_fd);
}

static int find_site(struct arena *arena, const struct options *options, struct study *study,
                     struct error *err)
{
    struct layout layout;

    if (caller_find(arena, options, &study->caller, err) < 0 ||
        layout_find(arena, &layout, err) < 0)
        return error_result(err);
    layout_picket_dirs(&layout, study->picket_dirs);
    study->site = (struct compile_site){
        .root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC),
        .workspace = study->caller.workspace,
        .directory = study->caller.directory,
        .environment = study->caller.environment,
        .picket_dirs = { study->picket_dirs, LAYOUT_PICKET_DIRS },
        .inside_dir = LAYOUT_INSIDE,
    };
    return study->site.root_fd < 0 ? error_set(err, errno, "cannot open /: %m") : 0;
}

static bool is_containers(const struct study *study)
{
    return study->transplant.workspace != NULL;
}

/* The host's root stands in for the image's, which only Docker could show. */
static int move_into_container(struct arena *arena, const struct options *options, const char *file,
                               struct study *study, struct error *err)
{
    struct caller *caller = &study->caller;
    struct policy_view view = { CONTAINER_WORKSPACE, CONTAINER_WORKSPACE, { 0 } };

    study->host_policy = study->policy;
    study->transplant = (struct transplant){ &study->host_policy, study->site.root_fd,
                                             caller->workspace, CONTAINER_WORKSPACE };
    view.directory =
        transplant_path(arena, &study->transplant, caller->directory) ?: view.directory;
    for (size_t i = 0; i < caller->environment.count; i++)
        ARENA_APPEND(arena, view.environment.items, view.environment.count,
                     caller->environment.items[i]);
    environment_put(arena, &view.environment, "HOME", CONTAINER_SPARE_HOME);
    environment_put(arena, &view.environment, "PATH", CONTAINER_USUAL_PATH);
    caller->view = arena_copy(arena, &view, sizeof(view));
    caller->sources = &study->host_policy;
    study->site.workspace = view.workspace;
    study->site.directory = view.directory;
    study->site.environment = view.environment;
    study->site.kind = COMPILE_SITE_CONTAINER;
    if (caller_load_policy(arena, caller, options, file, &study->policy, err) < 0)
        return error_result(err);
    transplant_rules(arena, &study->transplant, &study->policy);
    /* Whether a private directory exists is the image's to say. */
    for (size_t i = 0; i < study->policy.private.count; i++)
        ARENA_APPEND(arena, study->policy.read_write.items, study->policy.read_write.count,
                     study->policy.private.items[i]);
    study->policy.private.count = 0;
    return 0;
}

static int compile(struct arena *arena, const struct options *options, const char *file,
                   struct study *study, struct error *err)
{
    if (caller_load_policy(arena, &study->caller, options, file, &study->policy, err) < 0)
        return error_result(err);
    if (policy_needs_docker(&study->policy) || study->policy.is_for_containers) {
        if (move_into_container(arena, options, file, study, err) < 0)
            return error_result(err);
    }
    study->site.policy_files = policy_source_paths(arena, &study->policy);
    for (size_t i = 0; is_containers(study) && i < study->site.policy_files.count; i++) {
        const char **path = &study->site.policy_files.items[i];

        *path = transplant_path(arena, &study->transplant, *path) ?: *path;
    }
    return policy_compile(arena, &study->policy, &study->site, &study->compiled, err);
}

static void print_note(const char *indent, const struct policy_note *note)
{
    const struct policy_origin *origin = &note->origin;
    const char *level = note->is_warning ? "warning" : "note";

    if (origin->line > 0)
        print_line(stdout, "%s%s:%u:%u: %s: %s", indent, origin->file, origin->line, origin->column,
                   level, note->text);
    else if (origin->file)
        print_line(stdout, "%s%s: %s: %s", indent, origin->file, level, note->text);
    else
        print_line(stdout, "%s%s: %s", indent, level, note->text);
}

/* Returns whether it lets a sandbox start. */
static bool print_shortfall(struct arena *arena, const struct policy *policy,
                            const struct compile_shortfall *shortfall)
{
    const struct shortfall_info *info = shortfall_describe(shortfall->kind);
    const bool accepted = policy_accepts(policy, shortfall->kind);

    print_line(stdout, "  %s", policy_shortfall_text(arena, shortfall));
    printf("    remedy: %s\n", info->remedy);
    if (accepted)
        puts("    accepted by accept_weaker");
    else
        printf("    not accepted: it stops a start, unless you add accept_weaker: [%s]\n",
               info->name);
    return accepted;
}

static void print_standing_limits(const struct compile_gaps *gaps)
{
    bool named[SHORTFALL_KINDS] = { 0 }, any = false;

    for (size_t i = 0; i < gaps->shortfall_count; i++) {
        const enum shortfall_kind kind = gaps->shortfalls[i].kind;

        if (shortfall_describe(kind)->is_standing && !MOVE(named[kind], true))
            printf("%s%s",
                   MOVE(any, true) ? ", " : "  standing limits: ", shortfall_describe(kind)->name);
    }
    if (any)
        putchar('\n');
}

/* Returns whether the landlock engine would start a sandbox. */
static bool print_landlock_gaps(struct arena *arena, const struct study *study)
{
    const struct compile_gaps gaps =
        policy_landlock_gaps(arena, study->site.root_fd, &study->compiled);
    bool starts = true;

    if (gaps.shortfall_count > 0 || gaps.note_count > 0)
        puts("Under the landlock engine:");
    for (size_t i = 0; i < gaps.shortfall_count; i++)
        if (!shortfall_describe(gaps.shortfalls[i].kind)->is_standing)
            starts &= print_shortfall(arena, &study->policy, &gaps.shortfalls[i]);
    for (size_t i = 0; i < gaps.note_count; i++)
        print_note("  ", &gaps.notes[i]);
    print_standing_limits(&gaps);
    return starts;
}

int command_policy_check(struct arena *arena, const struct options *options)
{
    SCOPED(study_close) struct study study = { .site.root_fd = -1 };
    const char *file = options->operands.items[0];
    struct error err;

    if (find_site(arena, options, &study, &err) < 0)
        return print_failure(STATUS_NO, err.text);
    if (compile(arena, options, file, &study, &err) < 0)
        return print_policy_failure(STATUS_NO, err.text);
    print_line(stdout, "%s: ok", file);
    if (is_containers(&study)) {
        print_line(stdout, "note: " NO_IMAGE "; a run says what is missing or weaker there");
        return 0;
    }
    for (size_t i = 0; i < study.compiled.note_count; i++)
        print_note("", &study.compiled.notes[i]);
    if (study.policy.engine == POLICY_ENGINE_LSM || print_landlock_gaps(arena, &study))
        return 0;
    return study.policy.engine == POLICY_ENGINE_LANDLOCK ? STATUS_NO : 0;
}

static int parse_op(const char *text, enum explain_op *out, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(op_names); i++) {
        if (strcmp(text, op_names[i]) == 0) {
            *out = (enum explain_op)i;
            return 0;
        }
    }
    return error_set(err, EINVAL, "'%s' is not an operation; use read, write, exec or connect",
                     text);
}

static void print_explanation(struct arena *arena, const char *target,
                              const struct explanation *answer)
{
    const struct compile_label *label = answer->label;
    const char *line = arena_printf(arena, "%s %s", answer->allowed ? "allow" : "deny",
                                    label && label->rule ? label->rule : "default");

    if (label && label->reason)
        line = arena_printf(arena, "%s (%s%s%s)", line, label->reason, label->written ? ": " : "",
                            label->written ? label->written : "");
    if (strcmp(answer->judged, target) != 0)
        line = arena_printf(arena, "%s for %s", line, answer->judged);
    print_line(stdout, "%s", line);
}

/* The kernel's table does not tell the base's grants apart. One that does may be too large to
 * build, and then the answer stands as it is. */
static void name_base_rule(struct arena *arena, struct study *study, enum explain_op op,
                           const char *target, struct explanation *answer)
{
    struct error err;

    study->site.labels_base = true;
    if (policy_compile(arena, &study->policy, &study->site, &study->compiled, &err) == 0)
        policy_explain(arena, &study->compiled, &study->site, op, target, answer, &err);
}

int command_policy_explain(struct arena *arena, const struct options *options)
{
    SCOPED(study_close) struct study study = { .site.root_fd = -1 };
    const char *target = options->operands.items[1];
    enum explain_op op = EXPLAIN_READ;
    struct explanation answer;
    struct error err;

    if (parse_op(options->operands.items[0], &op, &err) < 0 ||
        find_site(arena, options, &study, &err) < 0)
        return print_failure(STATUS_USAGE, err.text);
    if (compile(arena, options, options->policy, &study, &err) < 0)
        return print_policy_failure(STATUS_USAGE, err.text);
    if (is_containers(&study)) {
        print_line(stderr, PRINT_PREFIX NO_IMAGE "; links and programs are looked up on this host");
        target = transplant_path(arena, &study.transplant, target) ?: target;
    }
    if (policy_explain(arena, &study.compiled, &study.site, op, target, &answer, &err) < 0)
        return print_failure(STATUS_USAGE, err.text);
    if (answer.allowed && !answer.label->written)
        name_base_rule(arena, &study, op, target, &answer);
    print_explanation(arena, options->operands.items[1], &answer);
    return answer.allowed ? 0 : STATUS_NO;
}
