/* bpf/arguments.h: the arguments of the exec that the current task is asking for. */
#pragma once
#include "bpf/text.h"

enum { NR_EXECVE = 59, NR_EXECVEAT = 322 };

struct gathering {
    struct text *text;
    const char *const *argv;
};

static long arguments_step(__u32 index, struct gathering *gathering)
{
    struct text *text = gathering->text;
    const char *word = NULL;

    if (bpf_probe_read_user(&word, sizeof(word), gathering->argv + index) || !word)
        return LOOP_DONE;
        /* In pieces, since the verifier cannot see that a place and a length fit together. */
#pragma clang loop unroll(disable)
    for (int i = 0; i <= TEXT_MAX / TEXT_NAME_MAX; i++, word += TEXT_NAME_MAX - 1) {
        __u64 at = text->end;

        OPAQUE(at);
        const long size =
            bpf_probe_read_user_str(text->bytes + (at & (TEXT_MAX - 1)), TEXT_NAME_MAX, word);

        if (size <= 0)
            return LOOP_DONE;
        text->end += size < TEXT_NAME_MAX ? size : size - 1;
        if (text->end >= ARGUMENTS_MAX) {
            text->end = ARGUMENTS_MAX;
            return LOOP_DONE;
        }
        if (size < TEXT_NAME_MAX)
            break;
    }
    return LOOP_AGAIN;
}

/* They are the caller's own memory, which it may change at any time. */
VERIFIED_ONCE int arguments_of_call(struct text *text)
{
    const struct pt_regs *registers = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
    const __u64 number = BPF_CORE_READ(registers, orig_ax);
    const __u64 second = BPF_CORE_READ(registers, si), third = BPF_CORE_READ(registers, dx);
    struct gathering gathering = { text, (void *)(number == NR_EXECVE ? second : third) };

    if (!text)
        return 0;
    text->start = text->end = 0;
    if (number == NR_EXECVE || number == NR_EXECVEAT)
        bpf_loop(ARGUMENTS_MAX, arguments_step, &gathering, 0);
    return 0;
}
