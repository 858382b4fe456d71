"""Guest instructions that confinement adds to one open and close, as a ratio to AppArmor's."""
import shutil
import subprocess
from pathlib import Path

import bed

TARGET = 1.5
WORKSPACE = Path("/var/tmp/picket-bench/workspace")
FILE = WORKSPACE / "src/module/example.txt"
SECRET = FILE.with_name(".env")
LOOP = [WORKSPACE / "open_loop", FILE, SECRET]
POLICY_FILE = WORKSPACE.with_name("policy.yaml")

# With ** globs no prefix settles the verdict, so the whole path must be read.
BLOCKED = ["**/.env", "**/*.pem", "**/id_rsa", "**/.aws/credentials"]

POLICY = f"""
accept_weaker: [blocked-globs]
filesystem:
  read_write: [$WORKSPACE]
  blocked: {BLOCKED}
"""

DENY_RULES = "\n".join(f"  deny /{glob}{{,/**}} rwlkmx," for glob in BLOCKED)
PROFILE = f"""
profile picket-bench flags=(attach_disconnected) {{
  /{{usr,bin,sbin,lib,lib64}}/** rmix,
  /{{etc,proc}}/** r,
  /dev/{{null,zero,urandom}} rw,
  {WORKSPACE}/** rwlkmix,
{DENY_RULES}
}}
"""


def count(prefix, expected_probe, environment=None):
    """The probe proves that the loop was confined, or that it was not."""
    cost, probe = bed.output_of([*prefix, *LOOP], env=environment, cwd=WORKSPACE).split()
    if probe != expected_probe:
        raise bed.NotMeasured(f"{SECRET} should have been {expected_probe}, but was {probe}")
    return {"instructions": float(cost)}


def picket_run(engine):
    return [bed.BUILD / "picket", "run", "--quiet", "--engine", engine, "-p", POLICY_FILE, "--"]


def unconfined():
    return count([], "opened")


def under_apparmor():
    profile = WORKSPACE.with_name("profile")
    profile.write_text(PROFILE)
    bed.output_of(["apparmor_parser", "--replace", "--skip-cache", profile])
    return count(["aa-exec", "--profile", "picket-bench", "--"], "refused")


def under_picket(engine):
    with bed.supervisor() as environment:
        return count(picket_run(engine), "refused", environment)


def beside_a_sandbox():
    """A sandbox stays alive meanwhile, so that the hooks are certain to be attached."""
    with bed.supervisor() as environment, subprocess.Popen(
            [*picket_run("lsm"), "sh", "-c", "echo ready; exec cat"], env=environment,
            cwd=WORKSPACE, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as sandbox:
        if sandbox.stdout.readline() != b"ready\n":
            raise bed.NotMeasured("the idle sandbox did not start")
        return unconfined()


# The first two run before any picketd has.
LEGS = {
    "unconfined": unconfined,
    "AppArmor": under_apparmor,
    "picket lsm": lambda: under_picket("lsm"),
    "outside, picketd running": beside_a_sandbox,
    "picket landlock": lambda: under_picket("landlock"),
}


def count_in_guest():
    FILE.parent.mkdir(parents=True)
    FILE.write_text("text\n")
    SECRET.write_text("made up\n")
    POLICY_FILE.write_text(POLICY)
    shutil.copy(bed.BUILD / "bench/open_loop", WORKSPACE)
    return {name: bed.attempt(leg) for name, leg in LEGS.items()}


def row_of(kernel, legs):
    counts = {name: legs.get(name, {}).get("instructions") for name in LEGS}
    base = counts.pop("unconfined")
    if base is None:
        return [kernel, "-"]
    added = {name: value - base for name, value in counts.items() if value is not None}
    row = [kernel, f"{base:,.0f}"]
    row += [f"{added[name]:+,.0f}" if name in added else "-" for name in counts]
    if {"picket lsm", "AppArmor"} <= added.keys():
        row += bed.against_target(added["picket lsm"] / added["AppArmor"], TARGET)
    return row


def measure():
    rows, errors = [["kernel", *LEGS, "lsm/AppArmor", "target"]], []
    for kernel, legs in bed.in_guests(count_in_guest, "--icount").items():
        rows.append(row_of(kernel, legs))
        parts = {"guest": legs} if "error" in legs else legs
        errors += [f"{kernel}, {name}: {part['error']}"
                   for name, part in parts.items() if "error" in part]
    bed.print_table(f"Instructions for one open and close of a {len(str(FILE))}-byte path", rows)
    return errors
