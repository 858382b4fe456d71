/* bpf/execs.bpf.c: report the programs that a sandbox runs, under either engine. */
#include "bpf/report.h"
#include "bpf/runtime.h"
#include "bpf/sandbox.h"

struct program {
    struct text path, arguments;
};

/* One for each CPU will do: the kernel never runs a tracepoint's program twice at once on one. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct program);
} programs SEC(".maps");

/* The new program has not run an instruction, so its arguments are as the kernel laid them out. */
SEC("raw_tp/sched_process_exec")
int process_exec(const struct bpf_raw_tracepoint_args *tracepoint)
{
    const struct task_struct *task = (void *)tracepoint->args[0];
    const __u32 only = 0;
    struct program *program = bpf_map_lookup_elem(&programs, &only);
    struct sandbox_entry box = { 0 };

    if (!program || !sandbox_of_current(&box) || !(box.flags & SANDBOX_AUDIT_EXEC) ||
        ((box.flags & SANDBOX_CONTAINER) && runtime_is_current()))
        return 0;

    const struct mm_struct *memory = BPF_CORE_READ(task, mm);
    const struct place file = place_of_file(BPF_CORE_READ(memory, exe_file));
    const __u64 start = BPF_CORE_READ(memory, arg_start);
    __u64 length = BPF_CORE_READ(memory, arg_end) - start;
    struct attempt attempt = attempt_of(DENIAL_EXEC, CAUSE_ALLOWED);

    OPAQUE(length);
    if (length > ARGUMENTS_MAX)
        length = ARGUMENTS_MAX;
    program->arguments.start = 0;
    program->arguments.end =
        bpf_probe_read_user(program->arguments.bytes, length, (void *)start) == 0 ? length : 0;
    text_clear(&program->path);
    text_prepend_path(&program->path, &file);
    report_denial(&box, &attempt, &program->path, &program->arguments);
    return 0;
}
