#!/usr/bin/env bash
# How the time and memory of `accelscope report` grow from 100,000 to 1,000,000 synthetic rows of each DLA format.
# Needs GNU time.
# shellcheck source=benchmarks/setup.sh
source "$(dirname "$0")/setup.sh"

# Rows overlap or leave gaps, and durations are scattered, so that merging and ranking have work to do.
generate() {
    awk -v format="$1" -v rows="$2" 'BEGIN {
        if (format == "cudla") print "layer_name,start_ms,end_ms"
        if (format == "trtexec") print "[\n  { \"count\" : 10 }"
        for (i = 0; i < rows; i++) {
            ms = 0.05 + (i * 7919 % 1000) / 10000
            if (format == "cudla") {
                printf "\047Conv_%d + Relu_%d\047,%.6f,%.6f\n", i, i, i / 10, i / 10 + ms
            } else if (format == "kernel-log") {
                if (i % 100 == 0) print "Enter:dla_read_network_config"
                printf "[%12.6f] Enable SDP operation index %d ROI 0\n", i / 5000, i % 100
                printf "[%12.6f] Completed SDP operation index %d ROI 0\n", i / 5000 + ms / 1000, i % 100
            } else if (format == "trtexec") {
                name = i % 1000 == 0 ? "{a" i ",b}" : i % 1000 == 1 ? "b from nvm" : "Conv_" i
                printf ", { \"name\" : \"%s\", \"timeMs\" : %g, \"averageMs\" : %g }\n", name, 10 * ms, ms
            } else if (i % 2) {
                printf "[I] [TRT] [GpuLayer] RESIZE: Resize_%d\n", i
            } else {
                printf "[W] [TRT] Validation failed for DLA layer: Resize_%d. Switching to GPU fallback.\n", i
            }
        }
        if (format == "trtexec") print "]"
    }' >"$work/input"
}

# The least CPU seconds of three runs, and that run's peak KiB.
measure() {
    local TIMEFORMAT='%3U %3S'
    for _ in 1 2 3; do
        { time env time -f %M "$ACCELSCOPE" report "$work/input" --format "$1" >/dev/null; } 2>&1 | xargs
    done | awk '{ print $2 + $3, $1 }' | sort -n | awk 'NR == 1'
}

echo "Ten times the rows. In step is a ratio near 10; the target is at most 15."
printf '%-11s %-6s %9s %9s %11s %13s\n' input output seconds MiB 'time ratio' 'memory ratio'
for input in cudla kernel-log trtexec build-log; do
    for rows in 100000 1000000; do
        generate $input $rows
        for output in table json; do measure $output >"$work/$output.$rows"; done
    done
    for output in table json; do
        paste "$work/$output.100000" "$work/$output.1000000" | awk -v input=$input -v output=$output \
            '{ printf "%-11s %-6s %9.2f %9.0f %11.1f %13.1f\n", input, output, $3, $4 / 1024, $3 / $1, $4 / $2 }'
    done
done
