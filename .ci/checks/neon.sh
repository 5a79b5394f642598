# shellcheck shell=bash
# The conversions' tests on emulated Arm CPUs, a recent one and an ARMv8.0 one. They are optimised, as users' builds are.
export PATH=$MSRV_BIN:$PATH CARGO_TARGET_DIR=target/msrv
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER='qemu-aarch64 -L /usr/aarch64-linux-gnu'
arm=(--locked -p mldev-io --no-default-features --features std --target aarch64-unknown-linux-gnu)
cargo clippy -q "${arm[@]}" -- -D warnings
QEMU_CPU=max cargo test -q --release "${arm[@]}" --test conversions -- --include-ignored --skip exhaustive_
QEMU_CPU=cortex-a72 cargo test -q --release "${arm[@]}" --test conversions -- vectors:: refusals::
