"""The package as a file: what lintian finds, and what it declares."""
import os
import re
import subprocess
from pathlib import Path

BUILT = Path(os.environ["PICKET_BUILD"], "deb")
PACKAGE = Path(os.environ["PICKET_STAGE"], "picket.deb")
CHECKOUT = Path(__file__).resolve().parents[3]


def output(*argv):
    return subprocess.check_output(argv, text=True)


def names(text):
    return {entry.split()[0] for entry in text.split(",") if entry.strip()}


def field(name):
    return names(output("dpkg-deb", "--field", PACKAGE, name))


def test_lintian_finds_no_error_or_warning():
    (changes,) = BUILT.glob("*.changes")
    done = subprocess.run(["lintian", "--fail-on", "error,warning", changes], text=True,
                          capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_it_depends_on_the_libraries_of_the_programs_that_picketd_carries():
    programs = list(BUILT.glob("picket-*/build/picket*"))
    needed = set(re.findall(r"NEEDED +(lib\S+)", output("objdump", "-p", *programs)))
    assert "libcurl.so.4" in needed
    files = output("dpkg-query", "--listfiles", *field("Depends")).split()
    assert needed - {Path(file).name for file in files} == set()


def test_it_names_what_is_linked_statically():
    assert {"glibc", "libidn2", "libunistring"} <= field("Built-Using")
    assert field("Built-Using") | {"libsodium", "protobuf-c"} <= field("Static-Built-Using")


def test_its_build_depends_are_the_makefiles():
    wanted = output("make", "-s", "-C", CHECKOUT, "lists",
                    "--eval=lists: ; @echo $(PACKAGES_build) $(PACKAGES_install)").split()
    (source,) = BUILT.glob("*.dsc")
    declared = names(re.search(r"^Build-Depends: (.*)", source.read_text(), re.M)[1])
    assert declared - {"debhelper-compat"} == set(wanted) - {"gcc", "libc6-dev", "make"}
