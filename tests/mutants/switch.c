/* tests/mutants/switch.c: linked into a scratch picketd, to switch off one program or rule.
 *
 * It stands between picketd and libbpf and libseccomp, so it depends on no function's body. The
 * mutant's name is read from CHOICE_FILE, and each name that is met is added to JOURNAL_FILE. */
#include <bpf/bpf.h>
#include <bpf/libbpf_version.h>
#include <errno.h>
#include <inttypes.h>
#include <seccomp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/scope.h"
#include "engine/probe.h"

/* The suite has a /run of its own. */
#define CHOICE_FILE "/run/picket-mutant"
#define JOURNAL_FILE "/run/picket-mutant.journal"

#define WRAPS(function) __typeof__(function) __real_##function, __wrap_##function

/* libbpf 1.2 began to write to them. */
#if LIBBPF_MAJOR_VERSION == 1 && LIBBPF_MINOR_VERSION < 2
#define LOAD_OPTIONS const struct bpf_prog_load_opts *
#else
#define LOAD_OPTIONS struct bpf_prog_load_opts *
#endif

enum { NAME_BYTES = 128, MAX_CONDITIONS = 6 };

WRAPS(bpf_prog_load);
WRAPS(probe_run);
WRAPS(seccomp_attr_set);
WRAPS(seccomp_rule_add);
WRAPS(seccomp_rule_add_array);

static bool has_switched_program;

static bool is_chosen(const char *family, const char *name)
{
    SCOPED(scope_fclose) FILE *choice = fopen(CHOICE_FILE, "re");
    SCOPED(scope_fclose) FILE *journal = fopen(JOURNAL_FILE, "ae");
    char chosen[NAME_BYTES] = "", whole[NAME_BYTES];

    if (!choice || !journal || !fgets(chosen, sizeof(chosen), choice))
        abort();
    snprintf(whole, sizeof(whole), "%s/%s\n", family, name);
    fprintf(journal, "%s %s", strcmp(chosen, whole) == 0 ? "off" : "on", whole);
    return strcmp(chosen, whole) == 0;
}

static int allowance_of(enum bpf_prog_type type)
{
    switch (type) {
    case BPF_PROG_TYPE_CGROUP_SKB:
    case BPF_PROG_TYPE_CGROUP_SOCK:
    case BPF_PROG_TYPE_CGROUP_SOCK_ADDR:
    case BPF_PROG_TYPE_CGROUP_SOCKOPT:
        return 1;
    case BPF_PROG_TYPE_SOCKET_FILTER:
        return INT32_MAX; /* how many bytes to keep */
    default:
        return 0;
    }
}

/* The program is still attached and pinned, but does nothing and allows all. */
int __wrap_bpf_prog_load(enum bpf_prog_type type, const char *name, const char *licence,
                         const struct bpf_insn *code, size_t count, LOAD_OPTIONS given)
{
    const struct bpf_insn allow[] = { { .code = BPF_ALU64 | BPF_MOV, .imm = allowance_of(type) },
                                      { .code = BPF_JMP | BPF_EXIT } };

    if (!name || !given || !is_chosen("bpf", name))
        return __real_bpf_prog_load(type, name, licence, code, count, given);

    struct bpf_prog_load_opts options = *given;

    options.func_info = options.line_info = NULL;
    options.func_info_cnt = options.line_info_cnt = 0;
    has_switched_program = true;
    return __real_bpf_prog_load(type, name, licence, allow, COUNT_OF(allow), &options);
}

/* picketd would notice that some programs do nothing, and start no sandbox for a test to fail in.
 */
int __wrap_probe_run(struct engine *engine, const CgroupHome *home, enum probe probe,
                     struct error *err)
{
    const int result = __real_probe_run(engine, home, probe, err);

    return result == -ENOTSUP && has_switched_program ? 0 : result;
}

int __wrap_seccomp_attr_set(scmp_filter_ctx filter, enum scmp_filter_attr attribute, uint32_t value)
{
    const bool is_off = attribute == SCMP_FLTATR_ACT_BADARCH && is_chosen("seccomp", "foreign-abi");

    return __real_seccomp_attr_set(filter, attribute, is_off ? SCMP_ACT_ALLOW : value);
}

/* A rule is named by its call and its conditions' values, such as "socket=0x10!0x0". */
int __wrap_seccomp_rule_add_array(scmp_filter_ctx filter, uint32_t action, int call, unsigned count,
                                  const struct scmp_arg_cmp *conditions)
{
    SCOPED(scope_free) char *call_name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, call);
    char name[NAME_BYTES];

    snprintf(name, sizeof(name), "%s", call_name ?: "unknown");
    for (const struct scmp_arg_cmp *each = conditions; each < conditions + count; each++)
        snprintf(strchr(name, '\0'), sizeof(name) - strlen(name), "%c0x%" PRIx64,
                 each->op == SCMP_CMP_NE   ? '!'
                 : each->op == SCMP_CMP_GT ? '>'
                                           : '=',
                 each->op == SCMP_CMP_MASKED_EQ ? each->datum_b : each->datum_a);
    return is_chosen("seccomp", name)
               ? 0
               : __real_seccomp_rule_add_array(filter, action, call, count, conditions);
}

int __wrap_seccomp_rule_add(scmp_filter_ctx filter, uint32_t action, int call, unsigned count, ...)
{
    struct scmp_arg_cmp conditions[MAX_CONDITIONS];
    va_list args;

    va_start(args, count);
    for (unsigned i = 0; i < count; i++)
        conditions[i] = va_arg(args, struct scmp_arg_cmp);
    va_end(args);
    return __wrap_seccomp_rule_add_array(filter, action, call, count, conditions);
}
