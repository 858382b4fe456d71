"""Count all that a picketd holds, so that a test can show that nothing has leaked."""
import contextlib
import ctypes
import os
import re
import struct
from pathlib import Path

from . import host
from .waiting import wait_for

SYS_BPF, BPF_MAP_GET_NEXT_KEY, BPF_OBJ_GET = 321, 4, 7
LONGEST_KEY = 64


def bpf(command, layout, *fields):
    attributes = ctypes.create_string_buffer(struct.pack(layout, *fields))
    return host.libc.syscall(SYS_BPF, command, attributes, struct.calcsize(layout))


def map_entries(installation, name):
    (pin,) = installation.root.glob(f"bpf/*/{name}")
    path = ctypes.create_string_buffer(bytes(pin))
    key = ctypes.create_string_buffer(LONGEST_KEY)
    fd, count = bpf(BPF_OBJ_GET, "QII", ctypes.addressof(path), 0, 0), 0
    assert fd >= 0, os.strerror(ctypes.get_errno())
    while bpf(BPF_MAP_GET_NEXT_KEY, "IQQ", fd, ctypes.addressof(key) if count else 0,
              ctypes.addressof(key)) == 0:
        count += 1
    os.close(fd)
    return count


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def descriptors(pid):
    """What each open descriptor is, by its number."""
    found = {}
    for fd in os.listdir(f"/proc/{pid}/fd"):
        with contextlib.suppress(FileNotFoundError):
            found[int(fd)] = os.readlink(f"/proc/{pid}/fd/{fd}")
    return found


def homes(installation):
    """The cgroups beneath which it makes its sandboxes', with v2 first."""
    paths = re.findall(rb"/sys/fs/cgroup[ -~]*?/picket-[0-9a-f]{8}",
                       (installation.root / "cgroups").read_bytes())
    return [Path(os.fsdecode(path)) for path in dict.fromkeys(paths)]


def has_spare(installation):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return any(Path(f"/proc/{child}/comm").read_text() == "picketd-compile\n"
                   for child in children(installation.daemon.pid))


def take(installation):
    """The census that later ones are held to. A spare compiler comes a moment after a run."""
    wait_for(lambda: has_spare(installation), "a spare compiler")
    return count_all(installation)


def count_all(installation):
    pid = installation.daemon.pid
    maps = Path(f"/proc/{pid}/maps").read_text()
    return {
        # Of BPF links, it gains and loses some as engines come into use.
        "descriptors": sum("bpf" not in each for each in descriptors(pid).values()),
        "children": len(children(pid)),
        "mappings": maps.count("bpf-map") + maps.count("/sandboxes/"),
        "cgroups": sum(each.is_dir() for home in homes(installation) for each in os.scandir(home)),
        "states": len(installation.sandboxes()),
        "tables": map_entries(installation, "sandboxes"),
        "addresses": map_entries(installation, "openings"),
        "mounts": len(host.mount_points()),
    }


def excess(installation, before):
    """What there is more of. There may be less: a spare compiler can fail to start."""
    return {key: count - before[key] for key, count in count_all(installation).items()
            if count > before[key]}


def await_no_more_than(installation, before):
    wait_for(lambda: not excess(installation, before),
             lambda: f"these to go: {excess(installation, before)}")
