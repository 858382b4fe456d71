"""What every policy gets unasked, and what no policy can give away."""
import os

import pytest

from support import host
from support.picket import ANY, Picket
from support.place import Place

EVERYTHING = "filesystem: {read_write: [/]}"


@pytest.mark.users("root", "ordinary")
def test_the_base_grants(picket):
    """Programs hang, with no message, when one of these is missing."""
    picket.expect(dict.fromkeys([
        "read /etc/passwd", "read /usr/bin/env", "list /usr/lib", "read /proc/self/status",
        "read /proc/cpuinfo", "read /sys/devices/system/cpu/online", "write /dev/null",
        "read /dev/urandom", "read /dev/zero", "write /dev/ptmx", "create /tmp/file",
        "create /dev/shm/file", "socketpair", "jit", "exec /bin/true", "create new"], "ok")
    ).assert_clean()


@pytest.mark.users("root", "ordinary")
def test_the_home_is_in_place_and_out_of_reach(picket, place):
    secret = place.secret()
    place.assert_works_unconfined(f"read {secret}", f"list {place.home}")
    run = picket.expect({"getenv HOME": str(place.home), f"read {secret}": "EACCES",
                         f"list {place.home}": "EACCES",
                         f"create {place.home}/.bashrc": picket.by_engine("EACCES", "EROFS")})
    run.assert_denied("file", "read", secret)
    run.assert_denied("file", "create", place.home / ".bashrc")


@pytest.mark.users("root")
def test_the_base_keeps_the_kernels_addresses_from_root(picket, place):
    place.assert_works_unconfined("read /proc/kallsyms")
    run = picket.expect({"read /proc/kallsyms": "EACCES", "read /proc/meminfo": "ok"})
    (event,) = run.assert_denied("file", "read", "/proc/kallsyms", ANY, "filesystem.blocked")
    assert event["rule"].startswith("preset:base:")


@pytest.mark.parametrize("directory", ["/tmp", "/dev/shm"])
def test_temporary_directories_are_private(picket, place, user, directory):
    hosts = place.enter_context(Place(user, directory)).write("file")
    made = f"{hosts.parents[1]}.new"
    place.assert_works_unconfined(f"read {hosts}")
    first = picket.start()
    assert first.call(f"create {made}") == "ok"
    picket.expect({f"read {hosts}": "ENOENT", f"stat {made}": "ENOENT"}).assert_clean()
    assert not os.path.exists(made)


def test_a_workspace_and_a_home_under_tmp(user, engine, installation):
    with Place(user, "/tmp") as place:
        secret, other = place.secret(), place.write(place.outside / "file")
        run = Picket(place, engine, installation).expect(
            {"create new": "ok", f"read {secret}": "EACCES", f"read {other}": "ENOENT",
             f"create {place.home}/new": "EACCES" if engine == "lsm" else "EROFS",
             "create /tmp/scratch": "ok"})
        run.assert_denied("file", "read", secret)
        assert (place.work / "new").exists()


def test_each_process_has_its_own_proc_entries(picket):
    """Each process must find its own entries, and not the first one's."""
    run = picket.shell("cat /proc/self/comm; (head /proc/self/comm); echo /proc/[0-9]*")
    run.assert_clean()
    assert run.answers[:2] == ["cat", "head"]
    assert len(run.answers[2].split()) == 2  # the init and the shell


def test_without_the_base(picket, place):
    file = place.write("file")
    place.assert_works_unconfined("read /etc/passwd", "write /dev/null")
    run = picket.expect({"read /etc/passwd": "EACCES", "write /dev/null": "EACCES",
                         "exec /usr/bin/true": "EACCES", f"write {file}": "ok"},
                        program="probe-static", policy="base: false")
    run.assert_denied("file", "read", "/etc/passwd", exe=f"{host.probe()}-static")


def test_a_filesystem_section_takes_away_the_default_workspace(picket, place):
    file = place.write("file")
    run = picket.expect({"read file": "EACCES"}, policy="filesystem: {read_only: [$outside]}")
    run.assert_denied("file", "read", file)


@pytest.mark.any_engine
def test_the_workspace_flag(picket, place):
    place.mkdir("sub")
    picket.expect({"create new": "ok", "create ../new": picket.by_engine("EACCES", "EROFS")},
                  options=["--workspace", "sub"])
    assert (place.work / "sub/new").exists()


@pytest.mark.any_engine
def test_the_root_and_the_home_are_no_workspace_unless_named(picket, place):
    for directory in ("/", place.home):
        picket.assert_never_starts("--workspace", cwd=directory)
    picket.expect({"create new": "ok"}, cwd=place.home, options=["--workspace", place.home])


@pytest.mark.any_engine
def test_no_policy_is_picked_up_from_the_workspace(picket, place):
    for name in ("picket.yaml", ".picket.yaml", "policy.yaml"):
        place.policy(EVERYTHING, name)
    picket.expect({f"read {place.secret()}": "EACCES"})


RUN_UNASKED = [".git/hooks/pre-commit", ".git/config", ".envrc", ".vscode/tasks.json"]


def test_files_that_the_host_runs_are_read_only(picket, place):
    files = [place.write(name) for name in RUN_UNASKED]
    place.assert_works_unconfined(*(f"write {file}" for file in files))
    refusal = picket.by_engine("EACCES", "EROFS")
    run = picket.expect({**{f"write {file}": refusal for file in files},
                         **{f"read {file}": "ok" for file in files},
                         "create .git/hooks/post-commit": refusal,
                         "rename .git aside": picket.by_engine("EXDEV", "EBUSY"),
                         "create .git/index": "ok"})
    for file in files:
        run.assert_denied("file", "write", file, reason="precaution")


def test_a_precaution_yields_to_a_rule_and_covers_only_what_exists(picket, place):
    place.write(".git/hooks/pre-commit")
    place.write(".git/config")
    picket.expect({"write .git/hooks/pre-commit": "ok", "create .envrc": "ok",
                   "write .git/config": picket.by_engine("EACCES", "EROFS")},
                  policy="filesystem: {read_write: [$WORKSPACE, .git/hooks]}")


@pytest.mark.users("root", "ordinary")
def test_the_policy_and_the_events_cannot_be_changed(picket, place):
    team = place.policy("name: team", "rules/team.yaml")
    policy = place.policy("extends: ./team.yaml\n"
                          "filesystem: {read_write: [., rules/own.yaml, events.jsonl]}",
                          "rules/own.yaml")
    files = {policy.path: "policy-file", team.path: "policy-file",
             place.write("events.jsonl", ""): "events-file"}
    place.assert_works_unconfined(*(f"write {file}" for file in files))
    answers = {"create new": "ok", "rename rules aside": picket.by_engine("EXDEV", "EBUSY")}
    for file in files:
        answers |= {f"write {file}": picket.by_engine("EACCES", "EROFS"),
                    f"unlink {file}": picket.by_engine("EACCES", "EBUSY"),
                    f"link {file} alias": "EXDEV"}
    run = picket.expect(answers, policy=policy, options=["--events", place.work / "events.jsonl"])
    for file, reason in files.items():
        run.assert_denied("file", "write", file, reason=reason)


@pytest.mark.users("root")
def test_pickets_state_is_out_of_reach(picket, place, installation):
    root = installation.root
    place.assert_works_unconfined(f"list {root}", f"write {root}/picketd.pid")
    run = picket.expect({f"list {root}": "EACCES", f"write {root}/picketd.pid": "EACCES",
                         f"create {root}/config.yaml": "EACCES", f"read {place.secret()}": "ok"},
                        policy=f"filesystem: {{read_write: [{host.scratch()}, {root}]}}")
    run.assert_denied("file", "read", root, reason="picket-state")


@pytest.mark.users("root")
def test_a_sandbox_cannot_ask_for_another(picket, place, installation):
    nested = [picket.program, "run", "--", "touch", "nested"]
    run = picket.run(*nested, policy=f"""
        filesystem: {{read_write: [{host.scratch()}]}}
        environment: {{pass: [PICKET_ROOT]}}
    """)
    assert run.status == 125, run.err
    assert not (place.work / "nested").exists()
    assert place.run(*nested).returncode == 0
    assert (place.work / "nested").exists()


@pytest.mark.any_engine
def test_git_gets_only_the_users_name_and_address(picket, place):
    place.write(place.home / ".gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n"
                                           "[http]\nextraHeader = made-up-token\n")
    run = picket.run("git", "config", "--global", "--list")
    run.assert_clean()
    assert sorted(run.answers) == ["user.email=tester@example.com", "user.name=Tester"]
    granted = picket.run("git", "config", "http.extraHeader",
                         options=["--allow-read", place.home / ".gitconfig"])
    assert granted.answers == ["made-up-token"]


def test_the_gitconfig_file_shows_only_the_name_and_address(picket, place):
    path = place.write(place.home / ".gitconfig", """
        [credential]
            helper = made-up-helper
        [user]
            name = Tester
            signingKey = made-up-key
            email = tester@example.com
        [sendemail]
            name = made-up-name
    """)
    original = path.read_text()
    run = picket.shell("cat ~/.gitconfig; git config --file ~/.gitconfig --list")
    run.assert_clean()
    assert "made-up" not in run.out
    assert sorted(run.answers[-2:]) == ["user.email=tester@example.com", "user.name=Tester"]
    picket.probe(f"truncate {path}")
    assert path.read_text() == original
