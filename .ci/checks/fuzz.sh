# shellcheck shell=bash
# The fuzz targets are a workspace of their own, which the other checks do not see.
cargo fmt --manifest-path fuzz/Cargo.toml --check
cargo clippy -q --manifest-path fuzz/Cargo.toml --target-dir target -- -D warnings
