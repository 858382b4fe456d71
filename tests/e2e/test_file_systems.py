"""Rules hold on file systems whose device and inode numbers are not what they seem.

Rules go by paths, so they must not care.
"""
import subprocess
from pathlib import Path

import pytest

from support import host

BTRFS_BYTES = 128 << 20


def system(*argv):
    subprocess.run(argv, check=True, stdout=subprocess.DEVNULL)


def has(file_system):
    return f"\t{file_system}\n" in Path("/proc/filesystems").read_text()


def mount(place, *arguments):
    top = place.mkdir(place.root / "mounted")
    system("mount", *arguments, top)
    place.callback(system, "umount", "--lazy", top)
    return place.own(top)


def fill(place, top):
    for name in ("secret", "conf", "plain"):
        place.write(top / name)
    return top


def overlay(place):
    if not has("overlay"):
        pytest.skip("this kernel has no overlayfs")
    lower, upper, work = (place.mkdir(place.root / name) for name in ("lower", "upper", "spare"))
    fill(place, lower)
    return mount(place, "-t", "overlay", "-o", f"lowerdir={lower},upperdir={upper},workdir={work}",
                 "overlay")


def btrfs(place):
    host.require("mkfs.btrfs", "btrfs")
    if not (has("btrfs") and Path("/dev/loop-control").exists()):
        pytest.skip("this kernel has no btrfs or no loop devices")
    image = place.root / "image"
    with image.open("wb") as file:
        file.truncate(BTRFS_BYTES)
    system("mkfs.btrfs", "-q", image)
    subvolume = mount(place, "-o", "loop", image) / "subvolume"
    system("btrfs", "subvolume", "create", subvolume)
    return fill(place, place.own(subvolume))


def bind(place):
    return mount(place, "--bind", fill(place, place.outside))


@pytest.mark.parametrize("make", [overlay, pytest.param(btrfs, marks=pytest.mark.slow), bind])
def test_paths_are_judged(picket, place, make):
    top = make(place)
    policy = place.policy("""
        filesystem:
          read_write: [$top]
          read_only: [$top/conf]  # ro
          blocked: [$top/secret]  # blocked
    """, top=top)
    place.assert_works_unconfined(f"read {top}/secret", f"write {top}/conf")
    refusal = picket.by_engine("EACCES", "EROFS")
    run = picket.expect({
        f"read {top}/secret": "EACCES", f"write {top}/conf": refusal, f"chmod {top}/conf": refusal,
        **dict.fromkeys([f"read {top}/conf", f"list {top}", f"write {top}/plain",
                         f"chmod {top}/plain", f"setxattr {top}/plain", f"mmap {top}/plain",
                         f"mkdir {top}/new", f"rename {top}/plain {top}/new/plain",
                         f"unlink {top}/new/plain"], "ok")}, policy=policy)
    run.assert_denied("file", "read", top / "secret", policy.rule("blocked"), "filesystem.blocked")
    for op in ("write", "setattr"):
        run.assert_denied("file", op, top / "conf", policy.rule("ro"), "filesystem.read_only")
    assert run.events.denials().total() == 3


@pytest.mark.engine("lsm")
def test_code_on_an_overlay_is_judged_by_its_own_path(picket, place):
    """Newer kernels show the hooks the layer's file too, which has no path in the sandbox."""
    top = overlay(place)
    listed, other = (place.program(top / name) for name in ("listed", "other"))
    place.assert_works_unconfined(f"exec {other}", f"mprotect {other}")
    policy = f"filesystem: {{read_only: {top}}}\nexec: {{allow: [$probe, {listed}]}}"
    run = picket.expect({f"exec {listed}": "ok", f"mprotect {listed}": "ok",
                         f"exec {other}": "EACCES", f"mprotect {other}": "EACCES"}, policy=policy)
    for op in ("exec", "map"):
        run.assert_denied("exec", op, other, reason="exec.allow")
    assert run.events.denials().total() == 2
