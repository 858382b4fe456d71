"""`picket init` writes a short policy that starts, whatever the project holds."""
import os
import shlex

import pytest
import yaml

from support import host
from support.picket import offline

pytestmark = pytest.mark.host_only


def suggested(place):
    done = offline(place, "init", "-o", "-")
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout), done


@pytest.mark.parametrize("files, presets, command", [
    ("", "", "sh"),
    (".git/HEAD package.json", "git node", "npm install"),
    ("pyproject.toml setup.py", "python", "python3 -m venv .venv"),
    ("Cargo.toml web/app/package.json", "node rust", "cargo build"),
    ("go.mod Makefile", "go c", "go build ./..."),
    ("CLAUDE.md AGENTS.md GEMINI.md .github/copilot-instructions.md",
     "claude-code codex copilot gemini", "claude"),
    ("docs/CLAUDE.md node_modules/x/Makefile a/b/c/d/go.mod", "", "sh"),
])
def test_markers(place, files, presets, command):
    for name in files.split():
        place.write(name)
    done = offline(place, "init")
    assert done.stdout.endswith(f"  sudo picket run -p picket.yaml -- {command}\n")
    text = (place.work / "picket.yaml").read_text()
    assert len(text.splitlines()) <= 25
    assert yaml.safe_load(text)["extends"] == [
        f"preset:{name}" for name in (*presets.split(), "secrets")]
    check = offline(place, "policy", "check", "picket.yaml")
    assert check.returncode == 0, check.stderr
    assert not any(word in check.stdout for word in ("note", "warning", "not accepted"))


def test_the_policy_starts_and_keeps_env_files_closed(picket, place):
    closed = [".env", ".env.local", "a/b/c/d/e/.env", "it's #1, a *b: [c]{d}$HOME\\/.env",
              "été/.env"]
    for name in (*closed, ".env.example", "Makefile", "package.json", "CLAUDE.md", "py/.env/cfg"):
        place.write(name)
    assert offline(place, "init").stderr == ""
    run = picket.run("sh", "-c", 'for f; do cat "$f" 2>/dev/null || echo closed; done; touch new',
                     "sh", *closed, place.secret(), ".env.example", "py/.env/cfg",
                     options=["-p", "picket.yaml"])
    assert (run.status, run.answers) == (0, ["closed"] * 6 + ["made-up"] * 2), run.err


def test_hostile_names_stay_out(place):
    for name in ("a\nnetwork: {allow: '*'}\n#/.env", "\x1b[2J/.env", "\udcff/.env"):
        place.write(name)
    place.write(place.outside / "package.json")
    place.symlink("away", place.outside)
    place.symlink(".env", "/usr")
    os.mkfifo(place.work / "Cargo.toml")
    policy, done = suggested(place)
    assert policy == {"name": "work", "extends": ["preset:rust", "preset:secrets"],
                      "filesystem": {"read_write": ["$WORKSPACE"]}}
    for text in (done.stdout, done.stderr):
        assert "not blocked: a .env file and 2 more (an odd character" in text
        assert "not blocked: .env (a symlink" in text
        assert "\x1b" not in text


def test_limits_are_stated(place):
    for number in range(23):
        place.write(f"{number:02}/.env")
    crowd, file = place.mkdir("a/crowd"), place.write("file")
    for number in range(50_000):
        os.link(file, crowd / str(number))
    policy, done = suggested(place)
    assert len(policy["filesystem"]["blocked"]) == 20
    assert "not blocked: 20/.env and 2 more (too many to list" in done.stderr
    assert "stopped after 50000 names" in done.stderr


def test_a_file_is_replaced_only_with_force(place):
    path = place.write("picket.yaml", "mine")
    done = offline(place, "init")
    assert (done.returncode, path.read_text()) == (1, "mine")
    assert "picket.yaml exists; add --force" in done.stderr
    assert offline(place, "init", "--force").returncode == 0
    assert "preset:secrets" in path.read_text()
    assert list(place.work.iterdir()) == [path]


@pytest.mark.users("root", "ordinary")
def test_a_planted_link_is_not_followed(place):
    target = place.write(place.outside / "target", "mine")
    for name, leads_to in (("picket.yaml", target), ("dangling", place.outside / "new")):
        place.symlink(name, leads_to)
        done = offline(place, "init", "--force", "-o", name)
        assert done.returncode == 1 and "is not a regular file" in done.stderr
    assert (list(place.outside.iterdir()), target.read_text()) == ([target], "mine")


@pytest.mark.users("root")
def test_under_sudo_it_is_the_users(place):
    user = host.user("ordinary")
    done = offline(place, "init", env={"SUDO_UID": str(user.uid), "SUDO_GID": str(user.gid)})
    assert done.returncode == 0, done.stderr
    made = (place.work / "picket.yaml").stat()
    assert (made.st_uid, made.st_gid, made.st_mode & 0o777) == (user.uid, user.gid, 0o644)


def test_another_workspace(place):
    project = place.write(place.outside / "it's mine/go.mod").parent
    done = offline(place, "init", "--workspace", project)
    assert shlex.split(done.stdout.splitlines()[-1])[:7] == [
        "cd", str(project), "&&", "sudo", "picket", "run", "-p"]
    assert "preset:go" in (project / "picket.yaml").read_text()


def test_the_home_is_no_project(place):
    done = offline(place, "init", cwd=place.home)
    assert done.returncode == 1 and "takes in your whole home" in done.stderr
    assert list(place.home.iterdir()) == []
