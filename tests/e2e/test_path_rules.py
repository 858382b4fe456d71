"""What path rules mean: globs, except, depth, variables, private places and the grant flags."""
import os
import subprocess

import pytest

from support.picket import ANY

GLOBS = """
    accept_weaker: [blocked-globs]
    filesystem:
      read_write: [$WORKSPACE]
      blocked:
        - "**/.env"  # env
        - {path: "**/.env.*", except: ["**/.env.example"]}  # env-star
        - "keys/*.pem"  # star
        - "log?"  # question
        - "id[0-4]"  # class
        - "{alpha,beta}.key"  # braces
        - "data/**/private"  # middle
"""
# A blocked file, the rule's tag, and a near miss.
MATCHES = [
    (".env", "env", ".envy"),
    ("a/b/.env", "env", "a/b/x.env"),
    ("a/.env.local", "env-star", "a/.env.example"),
    ("keys/site.pem", "star", "keys/old/site.pem"),
    ("keys/.hidden.pem", "star", "keys/site.pem.txt"),
    ("log1", "question", "log12"),
    ("id4", "class", "id5"),
    ("beta.key", "braces", "gamma.key"),
    ("data/private", "middle", "data/privateer"),
    ("data/x/y/private/below", "middle", "other/private"),
]


def test_globs_and_except(picket, place):
    answers = {}
    for blocked, _, near in MATCHES:
        answers |= {f"read {place.write(blocked)}": "EACCES", f"write {place.write(near)}": "ok"}
    place.assert_works_unconfined(*answers)
    policy = place.policy(GLOBS)
    run = picket.expect(answers, policy=policy)
    for blocked, tag, _ in MATCHES:
        run.assert_denied("file", "read", place.work / blocked, policy.rule(tag),
                          "filesystem.blocked")
    assert run.events.denials().total() == len(MATCHES)


@pytest.mark.engine("lsm")
def test_globs_cover_files_made_after_the_start(picket, place):
    policy = place.policy(GLOBS)
    sandbox = picket.start(policy=policy)
    late = place.write("late/.env")
    place.assert_works_unconfined("read late/.env", "create .env.new", "unlink .env.new")
    answers = {"read late/.env": "EACCES", "create .env.new": "EACCES",
               "create .env.example": "ok", "rename .env.example .env": "EACCES"}
    sandbox.expect(answers)
    run = sandbox.finish()
    run.assert_denied("file", "read", late, policy.rule("env"), "filesystem.blocked")
    run.assert_denied("file", "create", place.work / ".env.new", policy.rule("env-star"),
                      "filesystem.blocked")
    assert not run.events.lifecycle("start").get("weaker")


@pytest.mark.engine("lsm")
def test_a_file_that_the_host_replaces_stays_blocked(picket, place):
    secret = place.write("secret")
    sandbox = picket.start(policy="filesystem: {read_write: [.], blocked: [secret]}")
    place.write("replacement").rename(secret)
    assert sandbox.call("read secret") == "EACCES"


def test_a_grant_covers_files_made_after_the_start(picket, place):
    sandbox = picket.start(policy="filesystem: {read_only: [$outside]}")
    assert sandbox.call(f"read {place.write(place.outside / 'late/file')}") == "ok"


def test_except_narrows_its_own_entry_and_grants_nothing(picket, place):
    files = [place.write("a.example"), place.write("b.example"),
             place.write(place.outside / "c.example")]
    place.assert_works_unconfined(*(f"read {file}" for file in files))
    run = picket.probe(*(f"read {file}" for file in files), policy="""
        accept_weaker: [blocked-globs]
        filesystem:
          read_write: [$WORKSPACE]
          blocked: [{path: "$root/*/?.*", except: ["**/*.example"]}, b.example]
    """)
    assert run.answers == ["ok", "EACCES", "EACCES"]


@pytest.mark.parametrize("step", [1, -1], ids=["forward", "backward"])
def test_the_deepest_rule_decides_in_any_order(picket, place, step):
    keys = {"read_write": [".", "a/b", "tie", "vault/open"], "read_only": ["a", "a/b/c/**", "tie"],
            "blocked": ["vault"]}
    lines = [f"  {key}: {paths[::step]}\n" for key, paths in keys.items()][::step]
    read_only = picket.by_engine("EACCES", "EROFS")
    answers = {f"write {place.write(f'{directory}/file')}": answer for directory, answer in [
        (".", "ok"), ("a", read_only), ("a/b", "ok"), ("a/b/c", read_only), ("tie", read_only),
        ("vault/open", "EACCES"), ("a2", "ok")]}
    place.assert_works_unconfined(*answers)
    picket.expect(answers, policy="filesystem:\n" + "".join(lines))


def test_variables_expand_as_literal_text(picket, place):
    granted = [place.write(place.home / "a/file"), place.write(place.home / "b/file"),
               place.write("c/file"), place.write(place.outside / "x*/file")]
    other = place.write(place.outside / "xy/file")
    place.assert_works_unconfined(f"read {other}")
    picket.expect({**{f"read {file}": "ok" for file in granted}, f"read {other}": "EACCES"},
                  policy='filesystem: {read_only: [~/a, $HOME/b, $WORKSPACE/c, "${env:DATA}"]}',
                  env={"DATA": str(place.outside / "x*")})


def test_a_missing_grant_leaves_the_other_rules_in_force(picket, place):
    """Each rule stands alone."""
    file, secret = place.write(place.outside / "file"), place.secret()
    run = picket.expect({f"read {file}": "ok", f"read {secret}": "EACCES"},
                        policy="filesystem: {read_only: [$root/missing, $outside, ~/gone/too]}")
    run.assert_denied("file", "read", secret)


def test_extends_adds_lists_together(picket, place):
    secret, file = place.write("secret"), place.write(place.outside / "file")
    team = place.policy("name: team\nfilesystem: {read_only: [$outside], blocked: [secret]}  # it",
                        place.root / "team.yaml")
    run = picket.expect({"read secret": "EACCES", f"read {file}": "ok", "create new": "ok"},
                        policy="name: mine\nextends: ./team.yaml\nfilesystem: {read_write: .}")
    (event,) = run.assert_denied("file", "read", secret, ANY, "filesystem.blocked")
    assert os.path.normpath(event["rule"]) == team.rule("it")
    assert event["policy"] == "mine"


def test_each_flag_adds_one_grant(picket, place):
    readable, writable, other = (place.write(place.outside / name) for name in ("r", "w", "x"))
    picket.expect({f"read {readable}": "ok", f"write {writable}": "ok", "create new": "ok",
                   f"write {readable}": picket.by_engine("EACCES", "EROFS"),
                   f"read {other}": "EACCES"},
                  options=["--allow-read", readable, "--allow-write", "../outside/w"])


def test_a_private_directory_is_empty_and_thrown_away(picket, place):
    hidden = place.write(place.outside / "hidden")
    shown = place.write(place.outside / "deep/shown")
    policy = place.policy("filesystem: {private: [$outside], read_only: [$outside/deep/shown]}")
    answers = {f"stat {hidden}": "ENOENT", f"read {shown}": "ok",
               f"write {shown}": picket.by_engine("EACCES", "EROFS"),
               f"create {place.outside}/new": "ok"}
    for _ in range(2):
        picket.expect(answers, policy=policy)
    assert sorted(path.name for path in place.outside.iterdir()) == ["deep", "hidden"]


def test_a_throw_away_home(picket, place):
    secret = place.secret()
    picket.expect({f"read {secret}": "ENOENT", f"mkdir {place.home}/.ssh": "ok",
                   f"create {secret}": "ok"}, policy='filesystem: {private: ["~"]}').assert_clean()
    assert secret.read_text() == "made-up key\n"


def test_names_are_not_hidden(picket, place):
    picket.expect({f"stat {place.secret()}": "ok", f"read {place.home}/nothing": "ENOENT"}
                  ).assert_clean()


def test_nothing_is_created_in_the_users_directories(picket, place):
    """No mask or mount point is made in the user's directories."""
    sandbox = picket.start(options=["--best-effort"], policy="""
        filesystem:
          read_write: [$WORKSPACE, ~/.cache/pip]
          read_only: [deploy/prod]
          blocked: [.env, ~/.ssh, "**/*.pem"]
    """)
    assert [*place.work.iterdir(), *place.home.iterdir()] == []
    assert sandbox.finish().status == 0
    assert [*place.work.iterdir(), *place.home.iterdir()] == []


@pytest.mark.engine("lsm")
def test_a_glob_does_not_scan_the_tree(picket, place):
    """A glob must not cost a walk of the home. Listing a directory moves an old atime."""
    directory = place.write(place.home / "project/file").parent
    if os.statvfs(directory).f_flag & (os.ST_NOATIME | os.ST_NODIRATIME):
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", directory], check=True)
        place.callback(subprocess.run, ["umount", directory])
    os.utime(directory, (1, 1))
    picket.expect({"uid": str(place.user.uid)},
                  policy='filesystem: {read_only: ["~"], blocked: ["~/**/.env"]}')
    assert directory.stat().st_atime == 1
    place.run("ls", directory)
    assert directory.stat().st_atime != 1


@pytest.mark.engine("lsm")
def test_a_rule_holds_at_every_length_and_beside_the_workspace(picket, place):
    """The kernel takes short paths, and those that begin like the workspace, by other ways."""
    beside = place.root / "work-beside"
    answers = {f"read {place.write(beside / 'file')}": "EACCES"}
    for length in range(1, 180):
        answers[f"read {place.write('n' * length + '.key')}"] = "EACCES"
        answers[f"read {place.write('n' * length + '.kez')}"] = "ok"
    place.assert_works_unconfined(*answers)
    run = picket.expect(answers, policy='filesystem: {read_write: $WORKSPACE, blocked: "**/*.key"}')
    assert run.events.denials().total() == list(answers.values()).count("EACCES")
