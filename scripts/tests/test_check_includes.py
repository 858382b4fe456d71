"""The include rules catch what they should, and nothing else."""
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "check-includes"


def check(tree, source, line):
    (tree / source).parent.mkdir(parents=True)
    (tree / source).write_text(f"/* first line */\n{line}\n")
    return subprocess.run([SCRIPT, tree], capture_output=True, text=True)


@pytest.mark.parametrize("source, line", [
    ("policy/a.c", '#include "policy/b.h"'),
    ("policy/a.c", '#include "base/error.h"'),
    ("policy/a.c", '#include "bpf/shared.h"'),
    ("bpf/a.bpf.c", "#include <bpf/bpf_helpers.h>"),
    ("protocol/a.proto", 'import "sandbox/spec.proto";'),
    ("agent/daemon/a.c", '#include "engine/b.h"'),
    ("tests/unit/a.c", '#include "engine/b.h"'),
])
def test_allowed(tmp_path, source, line):
    result = check(tmp_path, source, line)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("source, line", [
    ("base/a.c", '#include "policy/b.h"'),
    ("bpf/a.bpf.c", '#include "base/error.h"'),
    ("policy/a.h", '#  include "engine/b.h"'),
    ("policy/a.c", '#include "bpf/maps.h"'),
    ("policy/a.c", '#include "policy/../engine/b.h"'),
    ("policy/deeper/a.c", '#include "engine/b.h"'),
    ("sandbox/a.proto", 'import "protocol/messages.proto";'),
    ("agent/cli/a.c", '#include "engine/b.h"'),
    ("agent/cli/a.c", '#include "agent/daemon/b.h"'),
    ("agent/daemon/a.c", '#include "agent/init/b.h"'),
    ("agent/init/a.c", '#include "agent/cli/b.h"'),
])
def test_refused(tmp_path, source, line):
    result = check(tmp_path, source, line)
    assert result.returncode == 1
    assert result.stderr.startswith(f"{source}:2: ")


def test_new_folder_needs_a_rule(tmp_path):
    result = check(tmp_path, "extras/a.c", "")
    assert result.returncode == 1
    assert "has no rule" in result.stderr
