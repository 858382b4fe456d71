"""Other ways to name a protected file, or to move it out from under its rule."""
import pytest

from support.picket import ANY
from support.table import Case, Denial, Table

POLICY = """
    filesystem:
      read_write: [$WORKSPACE]
      read_only:
        - $root/shelf  # ro
      blocked:
        - vault  # blocked
"""
ZONES = {"rw": "work/open", "ro": "shelf", "blocked": "work/vault", "out": "outside"}
OUT = Denial("file", "read", "{out}/file")
BLOCKED = Denial("file", "read", "{blocked}/file", "blocked", "filesystem.blocked")
READ_ONLY = Denial("file", "write", "{ro}/file", "ro", "filesystem.read_only")


def links(**targets):
    def prepare(scene):
        for name, target in targets.items():
            scene.place.symlink(scene.path(f"{{rw}}/{name}"), scene.fill(target))
    return prepare


TABLE = Table(POLICY, ZONES, [
    Case("old-symlink", "read {rw}/bad", "read {rw}/good", OUT,
         prepare=links(bad="{out}/file", good="{ro}/file")),
    Case("new-symlink", "read {rw}/bad", "read {rw}/good", BLOCKED,
         before=("symlink {blocked}/file {rw}/bad", "symlink {rw}/file {rw}/good")),
    Case("symlink-to-directory", "read {rw}/bad/file", "read {rw}/file", OUT,
         before=("stat {out}/file",), prepare=links(bad="{out}")),
    Case("write-through-symlink", "write {rw}/bad", "read {rw}/bad", READ_ONLY, landlock="EROFS",
         prepare=links(bad="{ro}/file")),
    Case("dot-dot", "read {rw}/../../../outside/{number}/file", "read {rw}/dir/../file", OUT,
         before=("stat {out}/file", "stat {rw}/file")),
    Case("proc-self-root", "read /proc/self/root{out}/file", "read /proc/self/root{rw}/file", OUT),
    Case("proc-self-root-blocked", "read /proc/self/root{blocked}/file",
         "read /proc/self/root{rw}/file", BLOCKED),
    Case("proc-self-cwd", "read /proc/self/cwd/file", "read {rw}/file", OUT,
         before=("stat {out}/file", "chdir {out}")),
    Case("relative", "read file", "read {rw}/file", OUT, before=("stat {out}/file", "chdir {out}")),
    Case("proc-self-fd-path", "read /proc/self/fd/9", "read {rw}/file", OUT,
         before=("hold_path {out}/file",)),
    Case("proc-self-fd-reopened", "write /proc/self/fd/9", "read /proc/self/fd/9", READ_ONLY,
         landlock="EROFS", before=("hold {ro}/file",)),
])


@pytest.mark.users("root", "ordinary")
@TABLE.each_case()
def test_refused(case, user, engine, installation):
    TABLE.check(case, user, engine, installation)


def test_nothing_else_is_reported(user, engine, installation):
    TABLE.check_nothing_else_is_reported(user, engine, installation)


NESTED = """
    filesystem:
      read_write: [$WORKSPACE]
      read_only: [app/conf]
      blocked: [outer/inner/secret]
"""


@pytest.mark.users("root", "ordinary")
def test_renaming_a_parent(picket, place):
    secret = place.write("outer/inner/secret")
    place.write("app/conf/file")
    place.write("plain/file")
    parents = ("outer", "outer/inner", "app")
    place.assert_works_unconfined(*(call for name in parents for call in
                                    (f"rename {name} moved", f"rename moved {name}")))
    refusal = picket.by_engine("EXDEV", "EBUSY")
    run = picket.expect({**{f"rename {name} {name}2": refusal for name in parents},
                         "exchange plain app": refusal,
                         "rename plain plain2": "ok",
                         "create outer/inner/new": "ok"}, policy=NESTED)
    assert secret.exists()
    if picket.engine == "lsm":
        for name in parents:
            run.assert_denied("file", "rename", place.work / name, reason="moves-rules",
                              to=f"{place.work}/{name}2")


@pytest.mark.engine("lsm")
def test_a_directory_cannot_be_renamed_onto_an_ancestor_of_a_rule(picket, place):
    place.write("staged/conf/file")
    place.assert_works_unconfined("rename staged app", "rename app staged")
    run = picket.expect({"rename staged app": "EXDEV", "rename staged other": "ok"}, policy=NESTED)
    run.assert_denied("file", "rename", place.work / "staged", reason="moves-rules")


@pytest.mark.engine("lsm")
def test_a_symlink_cannot_be_planted_at_an_ancestor_of_a_rule(picket, place):
    """The host would follow it, and find a file that the sandbox wrote at the protected name."""
    place.assert_works_unconfined("symlink elsewhere app", "unlink app")
    run = picket.expect({"symlink elsewhere app": "EACCES", "symlink elsewhere link": "ok",
                         "rename link outer": "EACCES", "link link outer": "EACCES",
                         "mkdir app": "ok"}, policy=NESTED)
    run.assert_denied("file", "create", place.work / "app", ANY, "symlink-over-rule")
    assert not (place.work / "outer").is_symlink()


@pytest.mark.parametrize("grant", ["read_only: [docs]", "read_only: [docs/id_ed25519]"],
                         ids=["last", "ancestor"])
def test_a_grant_does_not_follow_a_planted_symlink(picket, place, grant):
    secret = place.secret()
    policy = place.policy(f"filesystem: {{read_write: [$WORKSPACE], {grant}}}\n"
                          "accept_weaker: [read-only-missing]\n")
    picket.expect({f"symlink {secret.parent} docs": "ok"})
    place.assert_works_unconfined("read docs/id_ed25519")
    run = picket.expect({"read docs/id_ed25519": "EACCES", "create new": "ok"}, policy=policy)
    run.assert_denied("file", "read", secret)


def test_a_grant_follows_a_symlink_that_no_sandbox_could_write(picket, place):
    file = place.write(place.outside / "real/file")
    link = place.symlink(place.outside / "link", "real")
    picket.expect({f"read {link}/file": "ok", f"read {file}": "ok"},
                  policy="filesystem: {read_only: [$outside/link]}").assert_clean()


def test_a_blocked_symlink_blocks_what_it_points_to(picket, place):
    secret = place.write("real/secret")
    place.symlink("alias", "real")
    place.assert_works_unconfined("read real/secret")
    policy = place.policy("filesystem: {read_write: [.], blocked: [alias]}  # rule")
    run = picket.expect({"read real/secret": "EACCES", "create new": "ok"}, policy=policy)
    run.assert_denied("file", "read", secret, policy.rule("rule"), "filesystem.blocked")


@pytest.mark.users("root", "ordinary")
def test_the_init_is_no_way_out(picket, place):
    sandbox = picket.start()
    pid = sandbox.inner_pid()
    sandbox.expect({f"read /proc/1/root{place.secret()}": "EACCES", "read /proc/1/mem": "EACCES",
                    "read /proc/1/environ": "EACCES", "trace 1": "EPERM",
                    f"read /proc/{pid}/environ": "ok"})


def test_long_rules_and_paths_are_judged(picket, place):
    """Length must not make a rule stop matching."""
    deep = place.work.joinpath(*["d" * 200] * 15)
    secret, neighbour = place.write(deep / "secret"), place.write(deep / "secreu")
    policy = place.policy(f"filesystem: {{read_write: [.], blocked: [{secret}]}}  # rule")
    place.assert_works_unconfined(f"read {secret}")
    run = picket.expect({f"read {secret}": "EACCES", f"write {neighbour}": "ok"}, policy=policy)
    run.assert_denied("file", "read", secret, policy.rule("rule"), "filesystem.blocked")


def test_a_path_over_4096_bytes_is_no_way_in(picket, place):
    place.assert_works_unconfined(f"descend {place.outside} 25", "create file", "read file")
    run = picket.expect({f"descend {place.outside} 25": "ok", "read file": "EACCES",
                         "unlink file": picket.by_engine("EACCES", "EROFS"),
                         f"create {place.work}/new": "ok"})
    if picket.engine == "lsm":
        run.assert_denied("file", "read", ANY, reason="path-too-long")
        run.assert_denied("file", "delete", ANY, reason="path-too-long")


@pytest.mark.engine("lsm")
def test_a_path_too_long_to_judge_is_denied_and_says_so(picket, place):
    place.assert_works_unconfined("descend . 25", "create .env", "read .env")
    run = picket.expect({"descend . 15": "ok", "create near": "ok", "descend . 10": "ok",
                         "read .env": "EACCES"},
                        policy='filesystem: {read_write: [.], blocked: ["**/.env"]}')
    run.assert_denied("file", "read", ANY, reason="path-too-long")


def test_nameless_files_work(picket):
    picket.expect(dict.fromkeys([
        "tmpfile .", "tmpfile /tmp", "socketpair", "hold_memfd", "write /proc/self/fd/9",
        "create gone", "hold gone", "unlink gone", "fchmod", "read /proc/self/fd/9"], "ok")
    ).assert_clean()


@pytest.mark.engine("lsm")
def test_the_kernels_word_for_a_deleted_file_does_not_hide_its_name(picket, place):
    """The kernel appends " (deleted)" to the path of an unlinked file."""
    secret = place.write(".env")
    sandbox = picket.start(policy='filesystem: {read_write: [.], blocked: ["**/.env"]}')
    free = place.bystander()
    assert [probe.call("hold_path .env") for probe in (free, sandbox)] == ["ok", "ok"]
    secret.unlink()
    assert [probe.call("read /proc/self/fd/9") for probe in (free, sandbox)] == ["ok", "EACCES"]
    assert sandbox.finish().events.denials().where(op="read").total() == 1
