"""In a guest: a repository's files, and each way to run a loop that opens them."""
import contextlib
import random
import shutil
import subprocess
from pathlib import Path

import bed
import compile as compiling

WORKSPACE = Path("/var/tmp/bench/workspace")
SECRET = WORKSPACE / "services/.env"
CGROUP = Path("/sys/fs/cgroup/bench.slice/user.slice/session.scope")
FEW_RULES, MANY_RULES, FILE_COUNT = 10, 10000, 200

# With ** globs no prefix settles the verdict, so the whole path must be read.
BLOCKED = ["**/.env", "**/*.pem", "**/id_rsa", "**/.aws/credentials"]
OTHER_RULES = len(BLOCKED) + 2  # with the workspace and the accepted shortfall
DIRECTORIES = compiling.directories(MANY_RULES - OTHER_RULES)


def choose_files():
    """Each is in another directory, and the larger policy has a rule for every one of those."""
    pick = random.Random(0)
    return [WORKSPACE / name / f"{pick.choice(compiling.WORDS)}.c"
            for name in pick.sample(DIRECTORIES, FILE_COUNT)]


FILES = choose_files()
LOOP = [WORKSPACE / "open_loop", SECRET, *FILES]
MEAN_LENGTH = round(sum(len(str(file)) for file in FILES) / len(FILES))


def read_only(rule_count):
    return DIRECTORIES[:rule_count - OTHER_RULES]


def lay_out():
    for name in DIRECTORIES:
        (WORKSPACE / name).mkdir(parents=True, exist_ok=True)
    for file in [*FILES, SECRET]:
        file.write_text("made up\n")
    shutil.copy(bed.BUILD / "bench/open_loop", WORKSPACE)
    make_session()


def make_session():
    CGROUP.mkdir(parents=True)
    for ancestor in reversed(CGROUP.parents[:3]):
        (ancestor / "cgroup.subtree_control").write_text("+memory")


def in_session(*command):
    """Like any process under systemd, it is three cgroups deep, and its memory is accounted."""
    return ["sh", "-c", f'echo 0 >{CGROUP}/cgroup.procs && exec "$@"', "sh", *command]


# Each of these yields what goes before a command, and its environment.

@contextlib.contextmanager
def unconfined():
    yield in_session(), None


@contextlib.contextmanager
def under_apparmor():
    rules = [*(f"deny /{glob}{{,/**}} rwlkmx," for glob in BLOCKED),
             *(f"deny {WORKSPACE}/{name}{{,/**}} w," for name in read_only(FEW_RULES))]
    profile = WORKSPACE.with_name("profile")
    profile.write_text(f"""
        profile picket-bench flags=(attach_disconnected) {{
          /{{usr,bin,sbin,lib,lib64}}/** rmix,
          /{{etc,proc}}/** r,
          /dev/{{null,zero,urandom}} rw,
          {WORKSPACE}/** rwlkmix,
          {" ".join(rules)}
        }}""")
    bed.output_of(["apparmor_parser", "--replace", "--skip-cache", profile])
    yield in_session("aa-exec", "--profile", "picket-bench", "--"), None


@contextlib.contextmanager
def under_picket(engine, rule_count=FEW_RULES):
    policy = WORKSPACE.with_name("policy.yaml")
    policy.write_text("accept_weaker: [blocked-globs]\nfilesystem:\n  read_write: [$WORKSPACE]\n"
                      f"  blocked: {BLOCKED}\n  read_only:\n"
                      + "".join(f"    - {WORKSPACE / name}\n" for name in read_only(rule_count)))
    with bed.supervisor() as environment:
        yield ([bed.BUILD / "picket", "run", "--quiet", "--engine", engine, "-p", policy, "--"],
               environment)


@contextlib.contextmanager
def beside_a_sandbox(engine):
    """A sandbox stays alive meanwhile, so that the hooks are certain to be attached."""
    with under_picket(engine) as (prefix, environment), subprocess.Popen(
            [*prefix, "sh", "-c", "echo ready; exec cat"], env=environment, cwd=WORKSPACE,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE) as sandbox:
        if sandbox.stdout.readline() != b"ready\n":
            raise bed.NotMeasured("the idle sandbox did not start")
        yield in_session(), None


def run_loop(prefix, environment, is_confined):
    """The probe proves that the loop was confined, or that it was not."""
    cost, probe = bed.output_of([*prefix, *LOOP], env=environment, cwd=WORKSPACE).split()
    if probe != ("refused" if is_confined else "opened"):
        raise bed.NotMeasured(f"{SECRET} was {probe}")
    return float(cost)
