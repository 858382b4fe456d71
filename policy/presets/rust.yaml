# With exec.allow, add ./target yourself: build scripts and tests run from there.
name: rust
description: Cargo and rustc, with crates.io
extends: preset:c # the linker

filesystem:
  read_only:
    - ~/.cargo/bin
    - ~/.rustup
    # Cargo stops if it cannot read this above a project. Keep tokens in credentials.toml, not here.
    - ~/.cargo/config.toml

exec:
  allow: [cargo, rustc, rustdoc, ~/.rustup/toolchains]

network:
  allow: [index.crates.io:443, static.crates.io:443]

environment:
  set:
    # The real one holds a token, and sources that the host would later build unchecked.
    CARGO_HOME: /run/picket-sandbox/home/.cargo
