"""Cargo and Go fetch a dependency, build and test, with no denial."""
import hashlib
import io
import json
import tarfile
import zipfile

import pytest

from support import lived_in
from support.stand_in import StandIn


def crate(place):
    top = place.outside / "wanted-1.0.0"
    place.write(top / "Cargo.toml", '[package]\nname = "wanted"\nversion = "1.0.0"\n')
    place.write(top / "build.rs", "fn main() {}\n")
    place.write(top / "src/lib.rs", 'pub const WORD: &str = "hello";\n')
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        archive.add(top, top.name)
    return data.getvalue()


@pytest.mark.parametrize("listing", ["", "exec: {allow: [$probe, ./target]}"])
def test_rust(picket, place, names, cargo, listing):
    data = crate(place)
    registry = StandIn(place, names, {
        "index.crates.io/config.json": {"dl": "https://static.crates.io/crates"},
        "index.crates.io/wa/nt/wanted": {"name": "wanted", "vers": "1.0.0", "deps": [],
                                         "cksum": hashlib.sha256(data).hexdigest(), "features": {}},
        "static.crates.io/crates/wanted/1.0.0/download": data})
    place.write("Cargo.toml", '[package]\nname = "mine"\nversion = "1.0.0"\n'
                              '[dependencies]\nwanted = "1"\n')
    place.write("src/main.rs", 'fn main() { println!("{}", wanted::WORD); }\n')
    place.mkdir("target")
    policy = registry.policy(f"extends: [preset:rust, preset:secrets]\n{listing}")
    run = picket.shell("cargo test -q >&2 && cargo run -q", policy=policy)
    run.assert_clean()
    assert run.answers == ["hello"]
    assert [path.name for path in (place.home / ".cargo").glob("[!b]*")] == ["credentials.toml"]
    lived_in.assert_keeps_secrets(picket, policy)


def module():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("example.com/wanted@v1.0.0/go.mod", "module example.com/wanted\n")
        archive.writestr("example.com/wanted@v1.0.0/a.go", 'package wanted\nconst Word = "hello"\n')
    return data.getvalue()


@pytest.mark.parametrize("listing", ["", "exec: {allow: [$probe, sh, /tmp]}"])
def test_go(picket, place, names, listing):
    at = "proxy.golang.org/example.com/wanted/@v/v1.0.0"
    proxy = StandIn(place, names, {f"{at}.info": json.dumps({"Version": "v1.0.0"}).encode(),
                                   f"{at}.mod": b"module example.com/wanted\n",
                                   f"{at}.zip": module()})
    place.write("go.mod", "module mine\ngo 1.19\nrequire example.com/wanted v1.0.0\n")
    place.write("main.go", 'package main\nimport "example.com/wanted"\n'
                           "func main() { println(wanted.Word) }\n")
    policy = proxy.policy(f"extends: [preset:go, preset:secrets]\n{listing}")
    # No stand-in can sign for the checksum database.
    run = picket.shell("export GONOSUMDB=example.com; go mod tidy && go run . 2>&1", policy=policy)
    run.assert_clean()
    assert run.answers == ["hello"]
    assert not (place.home / "go").exists()
    lived_in.assert_keeps_secrets(picket, policy)
