#!/usr/bin/env bash
# The size of the page of a million calls, and the exports' cost beside the report's. Needs an OpenCL runtime.
# shellcheck source=benchmarks/setup.sh
source "$(dirname "$0")/setup.sh"

cc -O2 benchmarks/storm.c -o "$work/storm" -lOpenCL
"$ACCELSCOPE" record --quiet -o "$work/run" -- "$work/storm" launches 1000000 >/dev/null

# Runs a verb with its heap capped, and prints its processor time in milliseconds.
cost() {
    local TIMEFORMAT='%3U %3S' user system
    { time prlimit --data=$((128 << 20)) "$ACCELSCOPE" "$1" "$work/run" "${@:2}" -o "$work/out"; } 2>"$work/time" ||
        { cat "$work/time" >&2 && exit 1; }
    read -r user system < <(tail -1 "$work/time" | tr -d .,)
    echo $((10#$user + 10#$system))
}

report=$(cost report --format json)
row() {
    local took
    took=$(cost "${@:2}")
    awk -v name="$1" -v took="$took" -v report="$report" -v bytes="$(wc -c <"$work/out")" \
        'BEGIN { printf "%-24s %6.1f MB  %4.1f times the JSON report\n", name, bytes / 1e6, took / report }'
}

echo "A million launches, with the heap capped at 128 MiB:"
row "page (target: 10 MB)" report --format html
for target in perfetto csv atp; do row "export --to $target" export --to $target; done
