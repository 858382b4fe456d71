"""Each mutant, the test that must fail for it, and the words that show it failed for that."""
from typing import NamedTuple


class Entry(NamedTuple):
    stage: str  # "host", where the engine is landlock; or a guest's kernel, where it is lsm
    test: str
    sign: str  # a regular expression


def answer(call):
    """How pytest shows that a call's answer, or its count of events, is not the expected one."""
    return rf"\{{'{call}': \S+\}} != "


def in_table(file, case, stage="6.12", got="ok"):
    engine = "landlock" if stage == "host" else "lsm"
    return Entry(stage, f"test_{file}.py::test_refused[{engine}-ordinary-{case}]",
                 rf"At index \d diff: '{got}' != 'E")


def on_host(file, name, sign, user="ordinary", case=None):
    ids = "-".join(filter(None, ("landlock", user, case)))
    return Entry("host", f"test_{file}.py::test_{name}[{ids}]", sign)


def as_root(file, name, call):
    return Entry("6.12", f"test_{file}.py::test_{name}[lsm-root]",
                 rf"\{{'{call}( \S+)?': 'ok'\}} != ")


PROGRAMS = {
    **{hook: in_table("file_operations", case) for hook, case in {
        "file_open": "read-blocked", "path_truncate": "truncate-ro", "path_mknod": "mkfifo-ro",
        "path_mkdir": "mkdir-ro", "path_symlink": "symlink-ro", "path_unlink": "unlink-ro",
        "path_rmdir": "rmdir-ro", "path_link": "link-into-ro", "path_rename": "rename-into-ro",
        "path_chmod": "chmod-ro", "path_chown": "chown-ro", "inode_setattr_3": "utimes-ro",
        "inode_setxattr": "setxattr-ro", "inode_removexattr": "removexattr-ro",
        "inode_set_acl": "setacl-ro"}.items()},
    "inode_setattr_2": in_table("file_operations", "utimes-ro", "6.1"),
    "bprm_check_security": in_table("exec", "unlisted-script"),
    "mmap_file": in_table("exec", "mmap"),
    "file_mprotect": in_table("exec", "mprotect"),
    "unix_stream_connect": in_table("unix_sockets", "connect-in-the-workspace"),
    "unix_may_send": in_table("unix_sockets", "send-in-the-workspace"),
    **{hook: as_root("lsm_hooks", "flags_acls_watches_and_open_files", call) for hook, call in {
        "file_ioctl": "setflags", "inode_remove_acl": "removeacl", "path_notify": "watch",
        "file_truncate": "ftruncate"}.items()},
    **{hook: as_root("lsm_hooks", "an_attribute_is_judged_by_the_mount_that_was_used", call)
       for hook, call in {"note_path_mount": "setxattr", "note_file_mount": "fsetxattr"}.items()},
    **{hook: as_root("lsm_hooks", "mounts_tracing_and_socket_families", call) for hook, call in {
        "move_mount": "move_mount", "sb_umount": "umount", "sb_pivotroot": "pivot_root",
        "ptrace_traceme": "traceme", "socket_create": "socket 17 3"}.items()},
    **{hook: as_root("privilege", "a_root_process_in_a_nested_cgroup_is_confined", call)
       for hook, call in {"sb_mount": "mount", "path_chroot": "chroot", "task_kill": "signal",
                          "ptrace_access_check": "trace"}.items()},

    "sock_create": on_host("network", "only_tcp_udp_unix_and_route_sockets_can_be_made",
                           answer("socket 2 2 1"), "root"),
    "connect4": in_table("network", "connect-port", "host"),
    "connect6": in_table("network", "connect-ipv6-port", "host"),
    "sendmsg4": in_table("network", "send-port", "host"),
    "sendmsg6": in_table("network", "send-ipv6-port", "host"),
    "recvmsg4": on_host("names", "a_denied_name_never_leaves", r"ask 192\S+ gave EREMOTE"),
    "recvmsg6": on_host("names", "a_denied_name_never_leaves", r"ask \[\S+ gave EREMOTE"),
    **{hook: on_host("resolver_state", "a_resolver_passes_for_the_server_that_was_asked",
                     answer(rf"peer {address}\S+"))
       for hook, address in {"getpeername4": "192", "getpeername6": r"\["}.items()},
    **{hook: on_host("listeners", "a_host_services_port_cannot_be_shared",
                     f"At index {index} diff: 'ok' != 'EADDRINUSE'", "root", "stream-listen_shared")
       for hook, index in {"bind4": 0, "bind6": 1}.items()},
    "egress": on_host("socket_options", "a_socket_tied_to_a_device_sends_nothing_for_loopback_out",
                      r"assert \[\] == \['1', '1'\]"),
    "ingress": on_host("attach", "listeners_from_before", "assert not True\n.*is_connected"),
    "resolver_udp": on_host("resolver_state", "a_resolver_serves_only_its_own_sandbox",
                            r"assert not \[<socket"),
    "resolver_tcp": on_host("resolver_state", "a_resolver_takes_no_outsiders_connection",
                            "assert not True\n.*is_connected"),
    "sys_exit": in_table("file_operations", "read-blocked", "host")._replace(
        sign="no denial with {'kind': 'file'"),
    "process_exec": on_host("allowed", "programs_with_their_arguments_and_parents",
                            r"\(expected 2, got 0\)"),
}

# The rules' names are those of switch.c.
NAMESPACES = {"mount": 0x20000, "cgroup": 0x2000000, "uts": 0x4000000, "ipc": 0x8000000,
              "user": 0x10000000, "pid": 0x20000000, "net": 0x40000000}
REQUESTS = {"tiocsti": 0x5412, "tioclinux": 0x541c, "snap-create": 0x50009401,
            "snap-create-v2": 0x50009417, "subvol-create": 0x5000940e,
            "subvol-create-v2": 0x50009418, "snap-destroy": 0x5000940f,
            "snap-destroy-v2": 0x5000943f}
REFUSED = {
    **{call: call for call in (
        "mount", "umount2", "pivot_root", "chroot", "open_tree", "move_mount", "fsopen", "fsconfig",
        "fsmount", "fspick", "mount_setattr", "setns", "bpf", "perf_event_open", "keyctl",
        "add_key", "request_key", "userfaultfd", "open_by_handle_at", "syslog")},
    **{f"{call}={flag:#x}": f"{call}-{name}"
       for call in ("unshare", "clone") for name, flag in NAMESPACES.items()},
    "unshare=0x80": "unshare-time",
    **{f"ioctl={request:#x}": f"ioctl-{name}" for name, request in REQUESTS.items()},
}
FAMILIES = {**{f"={family:#x}": (family, 0) for family in range(16) if family not in (1, 2, 10)},
            ">0x10": (17, 0), "=0x10!0x0": (16, 15)}

RULES = {
    **{rule: on_host("privilege", "dangerous_calls_are_refused",
                     answer(f"(syscall )?{call}"), "root")
       for rule, call in REFUSED.items()},
    **{call: on_host("privilege", "calls_that_libraries_try_first_are_quietly_absent",
                     answer(f"syscall {call}"), "root")
       for call in ("clone3", "io_uring_setup", "io_uring_enter", "io_uring_register")},
    **{call + rule: on_host("network", "every_other_family_is_absent",
                            answer(rf"{word} {family} \d+ {protocol}"))
       for call, word in (("socket", "socket"), ("socketpair", "socket_pair"))
       for rule, (family, protocol) in FAMILIES.items()},
    "memfd_create": in_table("exec", "memfd", "host"),
    # Not every host runs 32-bit code.
    "foreign-abi": Entry("6.12", "test_privilege.py::test_a_foreign_abi_is_refused[lsm-ordinary]",
                         "assert 'ok' in"),
}

MUTANTS = {**{f"bpf/{name}": entry for name, entry in PROGRAMS.items()},
           **{f"seccomp/{name}": entry for name, entry in RULES.items()}}

# It is an error if one of these is ever loaded.
UNREACHED = {"bpf/inode_file_setattr": "neither guest's kernel has the hook"}
