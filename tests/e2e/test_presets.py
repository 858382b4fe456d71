"""The presets: their list, how they combine, and the real tools under them.

tests/presets/ has the tools that this suite does not install.
"""
import io
import json
import tarfile
import textwrap
import zipfile

import pytest

from support import host, lived_in
from support.picket import offline
from support.stand_in import StandIn

pytestmark = pytest.mark.host_only

FILES = {path.stem: path for path in (host.CHECKOUT / "policy/presets").glob("*.yaml")}
TOGETHER = "extends: [" + ", ".join(
    f"preset:{name}" for name in sorted(FILES) if name != "container") + "]\n"
PRIVATE = "/run/picket-sandbox/home"


@pytest.fixture(params=["", "exec: {allow: $probe}"], ids=["any program", "listed programs"])
def listing(request, place):
    lived_in.furnish(place)
    return request.param


def test_the_list_has_every_file(place):
    listed = json.loads(offline(place, "policy", "presets", "--json").stdout)["presets"]
    assert {each["name"]: each["text"] for each in listed} == {
        name: path.read_text() for name, path in FILES.items()}
    assert [line.split(maxsplit=1) for line in offline(place, "policy", "presets").stdout
            .splitlines()] == [[each["name"], each["description"]] for each in listed]


def test_one_is_printed(place):
    for name in ("node", "preset:node"):
        assert offline(place, "policy", "presets", name).stdout == FILES["node"].read_text()
    assert json.loads(offline(place, "policy", "presets", "go", "--json").stdout)["name"] == "go"


def test_an_unknown_one(place):
    done = offline(place, "policy", "presets", "pyhton")
    assert (done.returncode, done.stdout) == (1, "")
    assert "unknown preset 'pyhton'; did you mean 'python'?" in done.stderr
    done = offline(place, "policy", "check", place.policy("extends: preset:java").path)
    assert "policy.yaml:1:10: " in done.stderr
    assert "policy.yaml -> preset:java: unknown preset 'java'; use git, node, " in done.stderr


@pytest.mark.parametrize("home", ["empty", "lived in", "missing"])
@pytest.mark.parametrize("more", ["", "exec: {allow: $probe}"])
def test_all_together_start_without_a_word(picket, place, home, more):
    if home == "lived in":
        lived_in.furnish(place)
    if home == "missing":
        place.home.rmdir()
    policy = place.policy(TOGETHER + more)
    check = offline(place, "policy", "check", policy.path)
    assert check.returncode == 0, check.stderr
    assert [line for line in check.stdout.splitlines() if "preset:" in line] == []
    run = picket.expect({"create new": "ok"}, policy=policy)
    assert run.err == ""


@pytest.mark.engine("landlock")
def test_secrets_in_a_writable_home_are_a_shortfall(picket):
    picket.assert_never_starts("preset:secrets:", "(blocked-missing)", policy="""
        extends: preset:secrets
        filesystem: {read_write: [$WORKSPACE, "~"]}""")


def test_a_private_home_has_no_secrets(picket, place):
    lived_in.furnish(place)
    run = picket.shell("touch ~/new && ! cat ~/.ssh/id_ed25519", policy=TOGETHER + """\
filesystem: {read_write: $WORKSPACE, private: "~"}""")
    assert (run.status, run.out) == (0, ""), run.err


def test_no_infra_cli(picket, place):
    host.require("curl")
    place.program("bin/kubectl")
    place.program("terraform/plan")
    run = picket.shell("curl --version; echo $?; bin/kubectl; echo $?; terraform/plan; echo $?",
                       policy="extends: preset:no-infra-cli")
    assert run.answers == ["126", "126", "0"]
    assert {event["rule"].rpartition(":")[0] for event in run.events.denials()} == {
        "preset:no-infra-cli"}


def test_a_tools_home_is_private_until_it_is_granted(picket, place):
    script = 'echo "${CODEX_HOME-usual}"; cd "${CODEX_HOME-$HOME/.codex}" && cat *; touch new'
    place.write(place.home / ".codex/AGENTS.md", "notes\n")
    place.write(place.home / ".codex/config.toml", "hooks\n")
    run = picket.shell(script, policy="extends: preset:codex",
                       options=["--allow-read", place.home / ".codex/AGENTS.md"])
    run.assert_clean()
    assert run.answers == [f"{PRIVATE}/.codex", "notes"]
    assert not (place.home / ".codex/new").exists()
    run = picket.shell(script, policy="extends: preset:codex",
                       options=["--allow-write", place.home / ".codex"])
    assert run.answers == ["usual", "notes", "hooks"]
    assert (place.home / ".codex/new").exists()
    picket.expect({"getenv CODEX_HOME": "/mine"},
                  policy="extends: preset:codex\nenvironment: {set: {CODEX_HOME: /mine}}")


def work(picket, script, policy):
    """Runs honest work, which must meet no denial, and then tries for the secrets."""
    run = picket.shell(f"set -e; {script}", policy=policy)
    run.assert_clean()
    lived_in.assert_keeps_secrets(picket, policy)
    return run.answers


@pytest.mark.slow
def test_git(picket, place, names, listing):
    host.require("git")
    origin = place.mkdir(place.outside / "origin")
    place.write(origin / "hello", "hello\n")
    made = place.run("sh", "-ec", "git init -qb main; git add hello; git commit -qm Hello;"
                     "git update-server-info", cwd=origin)
    assert made.returncode == 0, made.stderr
    forge = StandIn(place, names, {f"forge.test/{path.relative_to(origin)}": path.read_bytes()
                                   for path in origin.glob(".git/**/*") if path.is_file()})
    # With one, git's curl would read it, and be refused.
    netrc = place.home / ".netrc"
    netrc.unlink()
    policy = forge.policy(f"extends: [preset:git, preset:secrets]\n{listing}\n"
                          "network: {allow: forge.test:443}")
    run = picket.shell("set -e; git clone -q https://forge.test/.git copy; cd copy;"
                       "echo more >>hello; git stash -q; git stash pop -q; git commit -qam More;"
                       "git gc -q; git log --format='%an: %s'", policy=policy)
    run.assert_clean()
    assert run.answers == ["Tester: More", "Tester: Hello"]
    lived_in.furnish(place)
    lived_in.assert_keeps_secrets(picket, policy)


@pytest.mark.slow
def test_node(picket, place, names, listing):
    host.require("npm", "node")
    manifest = {"name": "wanted", "version": "1.0.0"}
    place.write(place.outside / "package/package.json", json.dumps(manifest))
    place.write(place.outside / "package/index.js", "console.log('hello')")
    with tarfile.open(place.outside / "wanted.tgz", "w:gz") as archive:
        archive.add(place.outside / "package", "package")
    registry = StandIn(place, names, {
        "registry.npmjs.org/wanted.tgz": (place.outside / "wanted.tgz").read_bytes(),
        "registry.npmjs.org/wanted": {"name": "wanted", "versions": {"1.0.0": {
            **manifest, "dist": {"tarball": "https://registry.npmjs.org/wanted.tgz"}}}}})
    place.write("package.json", json.dumps({"dependencies": {"wanted": "1.0.0"},
                                            "scripts": {"test": "node -r wanted -e 0"}}))
    assert work(picket, "npm install --fetch-retries=0 >&2; npm test --silent", registry.policy(
        f"extends: [preset:node, preset:secrets]\n{listing}")) == ["hello"]
    assert lived_in.SECRET not in "".join(str(headers) for _, headers, _ in registry.requests)


def wheel():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("wanted.py", "print('hello')")
        archive.writestr("wanted-1.dist-info/METADATA",
                         "Metadata-Version: 2.1\nName: wanted\nVersion: 1\n")
        archive.writestr("wanted-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("wanted-1.dist-info/RECORD", "")
    return data.getvalue()


@pytest.mark.slow
def test_python(picket, place, names):
    lived_in.furnish(place)
    file = "files.pythonhosted.org/wanted-1-py3-none-any.whl"
    index = StandIn(place, names, {
        "pypi.org/simple/wanted/": ("text/html", f'<a href="https://{file}">1</a>'.encode()),
        file: wheel()})
    # Only with a list, which asks more of the preset: a virtual environment takes seconds to make.
    script = "python3 -m venv v; v/bin/python -m pip install -q wanted; v/bin/python -m wanted"
    assert work(picket, script, index.policy(
        "extends: [preset:python, preset:secrets]\nexec: {allow: $probe}")) == ["hello"]
    assert index.hosts() == {"pypi.org", "files.pythonhosted.org"}


@pytest.mark.slow
def test_c(picket, place, listing):
    host.require("make", "cc")
    place.write("main.c", "void greet(void);\nint main(void) { greet(); }\n")
    place.write("greet.c", '#include <stdio.h>\nvoid greet(void) { puts("hello"); }\n')
    place.write("Makefile", "main: main.o greet.a\ngreet.a: greet.o\n\tar rcs $@ $^\n")
    assert work(picket, "make -s", f"extends: [preset:c, preset:secrets]\n{listing}") == []
    assert place.run("./main").stdout == "hello\n"


def test_ordinary_globs_fit_beside_them_all(place):
    lived_in.furnish(place)
    names = ("*.pem *.key *.p12 *.pfx *.jks *.kdbx *.tfstate *.tfvars id_rsa* id_ed25519* *secret* "
             "*credential* *password* .htpasswd .git/hooks .terraform service-account*.json")
    policy = place.policy(TOGETHER + json.dumps({
        "read_write": "$WORKSPACE", "read_only": ["./**/*.lock", "./**/.github/workflows"],
        "blocked": [*(f"**/{name}" for name in names.split()),
                    {"path": "**/.env*", "except": ["**/.env.example", "**/.env.sample"]},
                    {"path": "**/*.sqlite", "except": "**/fixtures"}]}).join(
                        ("exec: {allow: sh}\nfilesystem: ", "\n")) + textwrap.dedent("""
        tests:
          - {op: read, target: [a/my-secret.txt, a/.env.local, a/b.sqlite], expect: deny}
          - {op: write, target: [a/.env.example, a/fixtures/b.sqlite], expect: allow}
          - {op: write, target: a/Cargo.lock, expect: deny}"""))
    done = offline(place, "policy", "test", policy.path)
    assert done.stdout.endswith(": 6 passed, 0 failed\n"), done
