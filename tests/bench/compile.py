"""CPU time and peak memory of `picket policy check`, from 1,000 rules to 10,000."""
import random
import resource
import statistics
import tempfile
from pathlib import Path

import bed

SMALL, LARGE, ROUNDS = 1000, 10000, 5
TARGET_SECONDS, TARGET_MB = 1, 100
TARGET_GROWTH = 15  # for ten times the rules, which no longer fit in the CPU's caches
GLOBS = ["**/.env", "**/*.pem", "**/id_rsa*", "**/.ssh"]
TOPS = ["services", "packages", "libs", "tools", "apps", "third_party"]
WORDS = ("account api audit auth billing build cache catalog client common config core data deploy "
         "docs event export gateway index ledger mail media metrics model order payment proto "
         "queue report router schema search server session storage sync test user web "
         "worker").split()


def directories(count):
    """Those of a large repository: about 20 to a project, and one or two levels beneath it."""
    pick, found = random.Random(count), set()
    projects = [f"{pick.choice(TOPS)}/{'-'.join(pick.sample(WORDS, 2))}"
                for _ in range(count // 20)]
    while len(found) < count:
        found.add("/".join([pick.choice(projects), *pick.sample(WORDS, pick.randint(1, 2))]))
    return sorted(found)


def write_policy(workspace, count, globs):
    """Of each ten paths, five are read-only, four writable and one blocked. All of them exist."""
    lists = {"read_only": [], "read_write": [], "blocked": list(globs)}
    keys = 5 * ["read_only"] + 4 * ["read_write"] + ["blocked"]
    for number, name in enumerate(directories(count - len(globs))):
        (workspace / name).mkdir(parents=True, exist_ok=True)
        lists[keys[number % len(keys)]].append(name)
    policy = workspace / "policy.yaml"
    policy.write_text("filesystem:\n" + "".join(
        f"  {key}:\n" + "".join(f'    - "{entry}"\n' for entry in entries)
        for key, entries in lists.items()))
    return policy


def cpu_seconds():
    """Of the children so far. GNU time's own figure has too few digits for the small policy."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def check(policy):
    """CPU seconds and MB. GNU time forks from a small process, so the peak is Picket's."""
    scratch, before = policy.parent.parent, cpu_seconds()
    bed.output_of(
        ["/usr/bin/time", "-o", scratch / "peak", "-f", "%M",
         bed.BUILD / "picket", "policy", "check", policy], cwd=policy.parent,
        env={"PATH": bed.SYSTEM_PATH, "HOME": f"{scratch}/home", "PICKET_ROOT": f"{scratch}/root"})
    return cpu_seconds() - before, int((scratch / "peak").read_text()) * 1024 / 1e6


def check_both(globs):
    """Median figures by size, the two taking turns."""
    with tempfile.TemporaryDirectory(prefix="picket-bench-", dir="/var/tmp") as scratch:
        policies = {count: write_policy(Path(scratch, str(count)), count, globs)
                    for count in (SMALL, LARGE)}
        rounds = [{count: check(policy) for count, policy in policies.items()}
                  for _ in range(ROUNDS)]
    return {count: [statistics.median(figures)
                    for figures in zip(*(each[count] for each in rounds))]
            for count in policies}


def measure():
    rows = [["policy", f"{SMALL:,} rules", f"{LARGE:,} rules", "target", "ratio", "target"]]
    errors = []
    for name, globs in {"paths": [], f"paths and {len(GLOBS)} ** globs": GLOBS}.items():
        result = bed.attempt(check_both, globs)
        if "error" in result:
            errors.append(f"{name}: {result['error']}")
            continue
        for unit, small, large, target in zip(("CPU seconds", "peak MB"), result[SMALL],
                                              result[LARGE], (TARGET_SECONDS, TARGET_MB)):
            rows.append([f"{name}: {unit}", f"{small:.3g}", f"{large:.3g}",
                         bed.verdict(f"under {target}", large < target),
                         *bed.against_target(large / small, TARGET_GROWTH)])
    bed.print_table(f"`picket policy check`: the median of {ROUNDS} runs", rows)
    return errors
