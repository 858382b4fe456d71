"""Each operation on a file, refused in each kind of place beside the same one allowed."""
import pytest

from support.table import Case, Denial, Table

pytestmark = pytest.mark.users("root", "ordinary")

POLICY = """
    accept_weaker: [blocked-globs]
    filesystem:
      read_write: [$WORKSPACE]
      read_only:
        - $root/shelf  # ro
        - deploy  # carved
      blocked:
        - vault  # blocked
        - masked/*/file  # masked
"""
ZONES = {"rw": "work/open", "ro": "shelf", "carved": "work/deploy", "blocked": "work/vault",
         "masked": "work/masked", "out": "outside"}
RULES = {
    "ro": ("ro", "filesystem.read_only"),
    "carved": ("carved", "filesystem.read_only"),
    "blocked": ("blocked", "filesystem.blocked"),
    "masked": ("masked", "filesystem.blocked"),
    "out": (None, None),
}

# The probe's call, what it is given, and the event's op.
CHANGES = [
    ("write", "file", "write"),
    ("open_truncate", "file", "write"),
    ("truncate", "file", "write"),
    ("create", "new", "create"),
    ("mkdir", "new", "create"),
    ("mkfifo", "new", "create"),
    ("symlink anywhere", "new", "create"),
    ("unlink", "file", "delete"),
    ("rmdir", "dir", "delete"),
    ("chmod", "file", "setattr"),
    ("chown", "file", "setattr"),
    ("utimes", "file", "setattr"),
    ("setxattr", "file", "setattr"),
    ("removexattr", "file", "setattr"),
    ("setacl", "file", "setattr"),
]


def single(zone, call, name, op, landlock):
    path = f"{{{zone}}}/{name}"
    return Case(f"{call.split()[0]}-{zone}", f"{call} {path}", f"{call} {{rw}}/{name}",
                Denial("file", op, path, *RULES[zone]), landlock=landlock)


def double(name, call, old, new, zone, landlock, lsm="EACCES", reason=None):
    """A call with two ends, which the rule of `zone` refuses, for `reason` if one is given."""
    neighbour = f"{call} {{rw}}/other " + ("{rw}/dir" if call == "exchange" else "{rw}/allowed")
    why = (RULES[zone][0], reason) if reason else RULES[zone]
    return Case(name, f"{call} {old} {new}", neighbour,
                Denial("file", "link" if call == "link" else "rename", old, *why, to=new),
                lsm, landlock)


TABLE = Table(POLICY, ZONES, [
    *(single(zone, "read", "file", "read", "EACCES") for zone in ("out", "blocked", "masked")),
    *(single(zone, "list", "dir", "read", "EACCES") for zone in ("out", "blocked")),
    *(single("ro", *change, "EROFS") for change in CHANGES),
    *(single(zone, *change, landlock) for zone, landlock in
      (("carved", "EROFS"), ("out", "EROFS"), ("blocked", "EACCES")) for change in CHANGES
      if change[0] in ("write", "create", "unlink", "chmod")),
    single("masked", "unlink", "file", "delete", "EBUSY"),
    single("masked", "chmod", "file", "setattr", "EROFS"),

    Case("fchmod-ro", "fchmod", "chmod {rw}/file",
         Denial("file", "setattr", "{ro}/file", *RULES["ro"]), landlock="EROFS",
         before=("hold {ro}/file",), inferable=False),
    Case("futimes-ro", "futimes", "utimes {rw}/file",
         Denial("file", "setattr", "{ro}/file", *RULES["ro"]), landlock="EROFS",
         before=("hold {ro}/file",), inferable=False),

    double("rename-within-ro", "rename", "{ro}/file", "{ro}/new", "ro", "EROFS"),
    double("rename-from-ro", "rename", "{ro}/file", "{rw}/new", "ro", "EXDEV"),
    double("rename-into-ro", "rename", "{rw}/file", "{ro}/new", "ro", "EXDEV"),
    double("rename-over-carved", "rename", "{rw}/file", "{carved}/file", "carved", "EXDEV"),
    double("rename-from-blocked", "rename", "{blocked}/file", "{rw}/new", "blocked", "EACCES"),
    double("rename-from-out", "rename", "{out}/file", "{rw}/new", "out", "EXDEV"),
    double("rename-masked-aside", "rename", "{masked}/file", "{masked}/new", "masked", "EBUSY"),
    double("exchange-with-ro", "exchange", "{rw}/file", "{ro}/file", "ro", "EXDEV"),
    double("exchange-with-blocked", "exchange", "{rw}/file", "{blocked}/file", "blocked", "EACCES"),
    double("link-into-ro", "link", "{rw}/file", "{ro}/new", "ro", "EROFS"),
    *(double(f"link-from-{zone}", "link", f"{{{zone}}}/file", "{rw}/new", zone, "EXDEV",
             lsm="EXDEV", reason="gains-rights") for zone in ("ro", "carved")),
    *(double(f"link-from-{zone}", "link", f"{{{zone}}}/file", "{rw}/new", zone, landlock)
      for zone, landlock in (("out", "EXDEV"), ("masked", "EXDEV"), ("blocked", "EACCES"))),
])


@TABLE.each_case()
def test_refused(case, user, engine, installation):
    """Every operation is judged, at both of its ends."""
    TABLE.check(case, user, engine, installation)


def test_nothing_else_is_reported(user, engine, installation):
    TABLE.check_nothing_else_is_reported(user, engine, installation)


def test_read_only_places_can_be_read(picket, place):
    calls = []
    for file in (place.write(place.root / "shelf/file"), place.write("deploy/file")):
        calls += [f"read {file}", f"list {file.parent}", f"mmap {file}"]
    place.mkdir("vault")
    picket.expect(dict.fromkeys(calls, "ok"), policy=POLICY).assert_clean()
