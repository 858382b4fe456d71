"""A pytest plugin that runs one stage's mutants in place of the suite.

Each trial is a fork with a picketd of its own, so nothing is kept from one to the next.
"""
import fnmatch
import json
import os
import re
import shutil
import traceback
from pathlib import Path

import pytest

from catalogue import MUTANTS, UNREACHED

CHOICE, JOURNAL = Path("/run/picket-mutant"), Path("/run/picket-mutant.journal")  # see switch.c
CHECKOUT = Path(__file__).resolve().parents[2]
# It passes only if picketd is alive, and runs a command under the engine that was asked for.
CONTROL = "test_privilege.py::test_no_capabilities[{}-ordinary]"


def pytest_addoption(parser):
    parser.addoption("--stage", help="host, or the guest's kernel")
    parser.addoption("--only", default="*", help="globs for the mutants' names")


def chosen(config):
    return {name: entry for name, entry in MUTANTS.items()
            if entry.stage == config.getoption("stage")
            and any(fnmatch.fnmatchcase(name, glob) for glob in config.getoption("only").split())}


def pytest_configure(config):
    tests = [CONTROL, *(entry.test for entry in chosen(config).values())]
    config.args = sorted({test.partition("::")[0] for test in tests})


def programs_in_sources():
    text = "".join(path.read_text() for path in CHECKOUT.glob("bpf/*.[ch]"))
    names = re.findall(r'\bSEC\("[^"]+"\)\s+int\s+(\w+)\(', text)
    assert len(names) == len(re.findall(r'\bSEC\((?!"(\.\w+|license)")', text)), "an odd SEC()"
    return {f"bpf/{name}" for name in names}


class Failures:
    def __init__(self):
        self.found = []

    def pytest_runtest_logreport(self, report):
        if not report.passed:
            crash = getattr(report.longrepr, "reprcrash", None)
            self.found.append([report.when, crash.message if crash else str(report.longrepr)])


def failures_of(item, following):
    failures, plugins = Failures(), item.config.pluginmanager
    plugins.register(failures, "failures")
    item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
    plugins.unregister(name="failures")
    return failures.found


def trial(mutant, items):
    """Each item's failures, as [phase, message]; and the lines of the journal."""
    CHOICE.write_text(f"{mutant}\n")
    JOURNAL.write_text("")
    scratch = Path(os.environ["PICKET_E2E_SCRATCH"])
    earlier = set(scratch.iterdir())
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            items[0].config.option.verbose = 2  # so that messages are whole
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            failures = [failures_of(*pair) for pair in zip(items, [*items[1:], None])]
            with open(writer, "w") as pipe:
                json.dump(failures, pipe)
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        failures = json.load(pipe)
    os.waitpid(child, 0)
    for path in set(scratch.iterdir()) - earlier:
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)  # a mutant may have left a mount
        else:
            path.unlink()
    return failures, set(JOURNAL.read_text().splitlines())


def check_unmutated(items):
    failures, journal = trial("none", items)
    met = {line.split()[1] for line in journal}
    known = programs_in_sources() | {name for name in met if name.startswith("seccomp/")}
    return [
        *(f"{item.nodeid} fails unmutated: {each}" for item, each in zip(items, failures) if each),
        *(f"{name} has no test in catalogue.py" for name in known - {*MUTANTS, *UNREACHED}),
        *(f"{name} is only in catalogue.py" for name in {*MUTANTS, *UNREACHED} - known),
        *(f"{name} is loaded here, so give it a test" for name in met & UNREACHED.keys())]


def why_not_caught(name, entry, item, control):
    (failures, control_failures), journal = trial(name, [item, control])
    if f"off {name}" not in journal:
        return "it was never switched off"
    if control_failures:
        return f"it keeps any sandbox from working: {control_failures}"
    if not failures:
        return "the test passed"
    if [phase for phase, _ in failures] != ["call"] or not re.search(entry.sign, failures[0][1]):
        return f"the test failed, but not with /{entry.sign}/: {failures!r:.1000}"
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session):
    from support import host
    host.programs()  # made once, for every fork

    config, items = session.config, {item.nodeid: item for item in session.items}
    mutants, control = chosen(config), CONTROL.format(config.getoption("engines"))
    tests = sorted({control, *(entry.test for entry in mutants.values())})
    problems = ([f"there is no test {test}" for test in tests if test not in items]
                or check_unmutated([items[test] for test in tests]))
    if problems:
        pytest.exit("\n".join(problems), 1)

    missed = 0
    for name, entry in mutants.items():
        why = why_not_caught(name, entry, items[entry.test], items[control])
        missed += why is not None
        print(f"MISSED  {name}  {entry.test}\n        {why}" if why else
              f"caught  {name}  {entry.test}", flush=True)
    pytest.exit(f"{config.getoption('stage')}: {len(mutants) - missed} caught, {missed} missed",
                int(missed > 0))
