# shellcheck shell=bash
# The API documentation builds without a warning.
export RUSTDOCFLAGS='-D warnings'
cargo doc --locked --no-deps --workspace --all-features
