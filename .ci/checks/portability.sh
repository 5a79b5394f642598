# shellcheck shell=bash
# Everything compiles on the oldest supported Rust, and the libraries also for Windows and macOS.
export PATH=$MSRV_BIN:$PATH CARGO_TARGET_DIR=target/msrv RUSTFLAGS='-D warnings'
cargo check -q --locked --workspace --all-features
for target in x86_64-pc-windows-msvc aarch64-apple-darwin; do
    cargo check -q --locked --workspace --exclude integration-tests --all-features --target "$target"
done
