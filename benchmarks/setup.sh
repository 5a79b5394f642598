# shellcheck shell=bash
# Sourced by each benchmark: moves to the repository's root, makes the folder $work, and builds the command
# unless ACCELSCOPE names one.
set -euo pipefail
cd "$(dirname "$0")/.."
if [ -z "${ACCELSCOPE:-}" ]; then
    cargo build -q --release -p accelscope
    ACCELSCOPE=target/release/accelscope
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
