/* tests/sanitized/catch.bpf.c: pass on what any process writes to REPORT_FD. */
#include <asm/errno.h>
#include <asm/ptrace.h>
#include <asm/unistd.h>
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "tests/sanitized/report.h"

char program_licence[] SEC("license") = "GPL";

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4 << 20);
} pieces SEC(".maps");

/* A full ring loses text, but the run has failed by then. */
SEC("raw_tp/sys_exit")
int catch_report(const struct bpf_raw_tracepoint_args *tracepoint)
{
    struct pt_regs call;

    if ((long)tracepoint->args[1] != -EBADF ||
        bpf_probe_read_kernel(&call, sizeof(call), (void *)tracepoint->args[0]) < 0 ||
        call.orig_rax != __NR_write || (int)call.rdi != REPORT_FD)
        return 0;

    struct report_piece *piece = bpf_ringbuf_reserve(&pieces, sizeof(*piece), 0);

    if (!piece)
        return 0;
    piece->pid = (int)(bpf_get_current_pid_tgid() >> 32);
    bpf_get_current_comm(piece->name, sizeof(piece->name));
    bpf_probe_read_user_str(piece->text, sizeof(piece->text), (void *)call.rsi);
    bpf_ringbuf_submit(piece, 0);
    return 0;
}
