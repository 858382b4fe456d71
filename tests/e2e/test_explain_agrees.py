"""Over random policies, the kernel's verdicts are those of `picket policy explain`.

PICKET_E2E_SEEDS=N tries the seeds 0 to N-1 in place of the usual few.
"""
import json
import os
import random

import pytest

from support.network import Server
from support.picket import offline

pytestmark = pytest.mark.slow
EACH_SEED = pytest.mark.parametrize("seed", range(int(os.environ.get("PICKET_E2E_SEEDS", 3))))

DIRECTORIES = ["aa", "ab", ".b"]
FILES = ["aa.x", "b.x", ".c.y"]
GLOBS = ["*", "a?", "[a.]b", "{aa,.b}", "*.x", "**"]
FILE_COUNT = 8


def random_pattern(rng, files):
    """Starts from a real file, so that most rules match something."""
    parts = rng.choice(files).split("/")
    parts = [rng.choice(GLOBS) if rng.random() < 0.3 else part
             for part in parts[:rng.randint(1, len(parts))]]
    return "/".join(parts)


def random_file_policy(rng, files):
    def patterns(least, most):
        return [random_pattern(rng, files) for _ in range(rng.randint(least, most))]

    blocked = [{"path": pattern, "except": patterns(1, 1)} if rng.random() < 0.4 else pattern
               for pattern in patterns(1, 2)]
    return {"accept_weaker": ["all"], "filesystem": {
        "read_write": patterns(1, 3) + ["."] * rng.randint(0, 1), "read_only": patterns(1, 3),
        "blocked": blocked}}


def explains_as_allowed(place, policy, op, target):
    done = offline(place, "policy", "explain", "-p", policy.path, op, target)
    assert (done.returncode, done.stdout.split()[:1]) in ((0, ["allow"]), (1, ["deny"])), done
    return done.returncode == 0


def assert_agree(place, policy, questions, answers):
    kernel = {question: answer == "ok" for question, answer in zip(questions, answers)}
    explained = {question: explains_as_allowed(place, policy, *question) for question in questions}
    assert kernel == explained, policy.lines
    assert set(answers) <= {"ok", "EACCES", "EROFS", "EPERM"}


@EACH_SEED
def test_files(picket, place, seed):
    rng = random.Random(seed)
    files = sorted({"/".join([*rng.choices(DIRECTORIES, k=rng.randint(0, 3)), rng.choice(FILES)])
                    for _ in range(FILE_COUNT)})
    policy = place.policy(json.dumps(random_file_policy(rng, files)))
    # Under lsm the verdicts must hold for files that come after the start, too.
    for name in files[::picket.by_engine(2, 1)]:
        place.write(name)
    sandbox = picket.start(policy=policy)
    questions = [(op, place.write(name)) for name in files for op in ("read", "write")]
    place.assert_works_unconfined(*(f"{op} {path}" for op, path in questions))
    assert_agree(place, policy, questions, [sandbox.call(f"{op} {path}") for op, path in questions])


@pytest.mark.any_engine
@EACH_SEED
def test_addresses(picket, place, seed):
    rng = random.Random(seed)
    ports = range(8000, 8004)

    def entry(prefixes):
        bits = rng.choice(prefixes)
        first = rng.randrange(256) >> (32 - bits) << (32 - bits)
        low, high = sorted(rng.sample(ports, 2))
        return f"198.51.100.{first}/{bits}" + rng.choice(["", f":{low}", f":{low}-{high}"])

    policy = place.policy(json.dumps({"network": {
        "allow": [entry([24, 25, 26]) for _ in range(3)],
        "deny": [entry([26, 27]) for _ in range(2)]}}))
    for port in ports:
        Server(place, "stream", f"0.0.0.0:{port}", remote=True)
    questions = [("connect", f"198.51.100.{number}:{rng.choice(ports)}")
                 for number in rng.sample(range(1, 255), 8)]
    calls = [" ".join(question) for question in questions]
    place.assert_works_unconfined(*calls)
    assert_agree(place, policy, questions, picket.probe(*calls, policy=policy).answers)
