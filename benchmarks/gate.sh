#!/usr/bin/env bash
# Counts the regression gate's false alarms and misses on real recordings. Needs an OpenCL runtime.
#
#   benchmarks/gate.sh [OPTION...]     options go to `accelscope diff`; the default is --fail-over 20
# shellcheck source=benchmarks/setup.sh
source "$(dirname "$0")/setup.sh"

pairs=20
rounds=20000
(($#)) || set -- --fail-over 20

cc -O2 integration-tests/fixtures/views/spin.c -o "$work/spin" -lOpenCL

record() {
    "$ACCELSCOPE" record --quiet -o "$work/$1" -- "$work/spin" "$2"
}

# Prints 1 if the gate fails and 0 if it passes. Any other status ends the script.
fails() {
    local status=0
    "$ACCELSCOPE" diff "$work/old" "$@" >"$work/diff" 2>&1 || status=$?
    ((status < 2)) || { cat "$work/diff" >&2 && exit "$status"; }
    echo "$status"
}

alarms=0
caught=0
for ((pair = 0; pair < pairs; pair++)); do
    record old $rounds
    record same $rounds
    record slower $((rounds * 3 / 2))
    alarm=$(fails "$work/same" "$@")
    ((alarm == 0)) || cat "$work/diff" >&2
    catch=$(fails "$work/slower" "$@")
    alarms=$((alarms + alarm))
    caught=$((caught + catch))
done

echo "accelscope diff $*"
echo "unchanged program:        $((pairs - alarms)) of $pairs pairs pass (target: all)"
echo "kernel 1.5 times slower:  $caught of $pairs pairs fail (target: all)"
((alarms == 0 && caught == pairs))
