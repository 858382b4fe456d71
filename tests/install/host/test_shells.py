"""The package's completions, in the real zsh and fish. tests/e2e/test_install.py has bash."""
import os
import subprocess
from pathlib import Path

import pytest

FILES = Path(os.environ["PICKET_STAGE"], "unpacked/usr")
# Completion runs only in a line editor. This types the line and a tab into one, and has each match
# printed as it is added.
IN_ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell 'fpath=($FUNCTIONS $fpath); autoload compinit; compinit -D -u'
zpty -w shell 'compadd() { local -a found; (( ${@[(I)-[OAD]]} )) || builtin compadd -O found "$@"
                           print -l -- $found >>$MATCHES; builtin compadd "$@" }'
zpty -w shell 'finish() { kill -KILL $$ }; compprefuncs=(); comppostfuncs=(finish)'
zpty -w -n shell "$1"$'\t'
while zpty -r shell line; do :; done
cat $MATCHES
"""


def zsh(line, folder):
    environment = {"PATH": os.defpath, "TERM": "vt100", "MATCHES": str(folder / "matches"),
                   "FUNCTIONS": str(FILES / "share/zsh/vendor-completions")}
    return subprocess.check_output(["zsh", "-fc", IN_ZSH, "zsh", line], env=environment, cwd=folder,
                                   text=True, timeout=120).split()


def fish(line, folder):
    done = subprocess.run(
        ["fish", "-c", "source $argv[1]; complete -C $argv[2]",
         FILES / "share/fish/vendor_completions.d/picket.fish", line],
        env={"PATH": os.defpath, "HOME": str(folder)}, cwd=folder, text=True, timeout=120,
        capture_output=True)
    assert (done.returncode, done.stderr) == (0, "")
    return [each.split("\t")[0].rstrip("/") for each in done.stdout.splitlines()]


@pytest.mark.parametrize("shell", [zsh, fish])
@pytest.mark.parametrize("line, expected", [
    ("picket pol", "policy"),
    ("picket audit ", "verify report test"),
    ("picket bundle ", "keygen build sign verify"),
    ("picket run --allow-", "--allow-read --allow-write --allow-net"),
    ("picket events --fol", "--follow"),
    ("picket run --engine ", "auto lsm landlock"),
    ("picket run -p po", "policy.yaml pond"),
    ("picket run --workspace po", "pond"),
    ("picket run --name po", ""),
    ("picket run -p policy.yaml -- sha256su", "sha256sum"),
    ("picket policy explain -p policy.yaml ", "read write exec connect"),
    ("picket policy check pol", "policy.yaml"),
    ("picket hook setup pod", "podman"),
])
def test_completion(shell, tmp_path, line, expected):
    (tmp_path / "policy.yaml").touch()
    (tmp_path / "pond").mkdir()
    # fish adds matches from the middle of a word.
    typed = line.rpartition(" ")[2]
    assert {word for word in shell(line, tmp_path) if word.startswith(typed)} == set(
        expected.split())
