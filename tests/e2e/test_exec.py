"""Which programs may run, and the indirect ways to run one that may not."""
import os

import pytest

from support import host
from support.picket import ANY
from support.table import Case, Denial, Table

POLICY = """
    filesystem:
      read_write: [$WORKSPACE]
    exec:
      allow: [$probe, sh, $root/tools]
      deny: [$root/tools/denied]  # denied
      libraries: [$root/plugins]
"""
ZONES = {"rw": "work", "listed": "tools", "denied": "tools/denied", "library": "plugins",
         "out": "outside"}
UNLISTED = Denial("exec", "exec", "{rw}/program", reason="exec.allow")
UNLISTED_CODE = UNLISTED._replace(op="map")
LISTED = "exec {listed}/program"


def script_for_unlisted_interpreter(scene):
    scene.place.write(scene.path("{listed}/wrapper"), scene.fill("#!{rw}/program\n"), 0o755)


TABLE = Table(POLICY, ZONES, [
    Case("unlisted", "exec {rw}/program", LISTED, UNLISTED, before=("read {rw}/program",)),
    Case("unlisted-system-program", "exec /usr/bin/true", LISTED,
         UNLISTED._replace(target="/usr/bin/true")),
    Case("unreadable", "exec {out}/program", "read {listed}/program",
         Denial("exec", "exec", "{out}/program")),
    Case("deny-wins", "exec {denied}/program", LISTED,
         Denial("exec", "exec", "{denied}/program", "denied", "exec.deny")),
    Case("library-is-no-program", "exec {library}/program", "mmap {library}/program",
         UNLISTED._replace(target="{library}/program")),
    Case("symlink", "exec {rw}/bad", "exec {rw}/good", UNLISTED,
         before=("symlink {rw}/program {rw}/bad", "symlink {listed}/program {rw}/good")),
    Case("descriptor", "exec_held", LISTED, UNLISTED, before=("hold {rw}/program",),
         inferable=False),
    Case("proc-self-fd", "exec /proc/self/fd/9", LISTED, UNLISTED, before=("hold {rw}/program",)),
    Case("unlisted-script", "exec {rw}/script", "exec {listed}/script",
         UNLISTED._replace(target="{rw}/script")),
    Case("unlisted-interpreter", "exec {listed}/wrapper", "exec {listed}/script", UNLISTED,
         prepare=script_for_unlisted_interpreter, inferable=False),
    Case("mmap", "mmap {rw}/program", "mmap {library}/program", UNLISTED_CODE, landlock="EPERM",
         inferable=False),
    Case("mprotect", "mprotect {rw}/program", "mprotect {library}/program", UNLISTED_CODE,
         before=("jit",), inferable=False),
    # Under landlock the loader starts, and fails when it cannot map the program.
    Case("loader", "exec_with {loader} {rw}/program", LISTED,
         Denial("exec", "exec", "{loader}", reason="loader"), landlock="exit:127", inferable=False),
    Case("memfd", "exec_memfd {rw}/program", LISTED, Denial("exec", "exec", ANY, reason="memfd"),
         landlock="ENOSYS", inferable=False),
])


@pytest.mark.users("root", "ordinary")
@TABLE.each_case()
def test_refused(case, user, engine, installation):
    TABLE.check(case, user, engine, installation)


@pytest.mark.engine("lsm")
def test_nothing_else_is_reported(user, engine, installation):
    TABLE.check_nothing_else_is_reported(user, engine, installation)


def test_without_allow_whatever_is_readable_runs(picket, place):
    own, unreadable = place.program("own"), place.program(place.outside / "program")
    place.assert_works_unconfined(f"exec {unreadable}")
    run = picket.expect({f"exec {own}": "ok", "exec /usr/bin/true": "ok", f"mmap {own}": "ok",
                         f"exec {unreadable}": "EACCES"})
    run.assert_denied("exec", "exec", unreadable)


def test_an_empty_allow_runs_only_the_command(picket):
    run = picket.shell("echo built-in; /usr/bin/true; echo $?", policy="exec: {allow: []}")
    assert run.answers == ["built-in", "126"]
    run.assert_denied("exec", "exec", "/usr/bin/true", reason="exec.allow",
                      exe=os.path.realpath("/bin/sh"))


def test_a_listed_name_is_resolved(picket, place):
    """A rule names a link, and the kernel sees its target."""
    real, other = (place.program(place.outside / name) for name in ("tool3.11", "tool3.12"))
    link = place.symlink(place.outside / "tool3", real.name)
    run = picket.expect({f"exec {link}": "ok", f"exec {real}": "ok", f"exec {other}": "EACCES"},
                        policy="exec: {allow: [$probe, tool3]}",
                        env={"PATH": f"{place.outside}:{host.PATH}"})
    run.assert_denied("exec", "exec", other)


def test_a_denied_name_covers_its_namesakes_and_what_it_resolves_to(picket, place):
    real, namesake, other = map(place.program, ("bin/fetch-2", "vendor/fetch", "bin/fetcher"))
    link = place.symlink("bin/fetch", real.name)
    policy = place.policy("exec: {deny: [fetch]}  # rule")
    answers = {f"exec {link}": "EACCES", f"exec {real}": "EACCES", f"exec {namesake}": "EACCES",
               f"exec {other}": "ok", f"read {real}": "ok"}
    place.assert_works_unconfined(*answers)
    run = picket.expect(answers, policy=policy, env={"PATH": f"{place.work}/bin:{host.PATH}"})
    run.assert_denied("exec", "exec", real, policy.rule("rule"), "exec.deny", count=2)
    run.assert_denied("exec", "exec", namesake, policy.rule("rule"), "exec.deny")


def test_the_loader_does_not_run_a_denied_program(picket, place):
    attempt = f"exec_with {host.loader()} /usr/bin/true"
    place.assert_works_unconfined(attempt)
    run = picket.probe(attempt, "exec /usr/bin/false", policy="exec: {deny: [/usr/bin/true]}")
    assert run.answers[0] in ("EACCES", "exit:127")
    assert run.answers[1] == "exit:1"


@pytest.mark.engine("lsm")
def test_a_denied_name_covers_programs_made_after_the_start(picket, place):
    policy = place.policy("exec: {deny: [fetch]}  # rule")
    sandbox = picket.start(policy=policy)
    late = place.program("fetch")
    place.assert_works_unconfined("exec ./fetch")
    assert sandbox.call("exec ./fetch") == "EACCES"
    sandbox.finish().assert_denied("exec", "exec", late, policy.rule("rule"), "exec.deny")


def test_blocked_wins_over_a_listed_program(picket, place):
    blocked, other = place.program("bin/blocked"), place.program("bin/other")
    policy = place.policy("""
        filesystem: {read_only: [.], blocked: [bin/blocked]}  # rule
        exec: {allow: [$probe, ./bin]}
    """)
    place.assert_works_unconfined(f"exec {blocked}")
    run = picket.expect({f"exec {blocked}": "EACCES", f"exec {other}": "ok"}, policy=policy)
    run.assert_denied("exec", "exec", blocked, policy.rule("rule"), "filesystem.blocked")
