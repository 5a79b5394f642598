#!/usr/bin/env bash
# `accelscope report` on synthetic Intercept Layer traces of 1 GB, against `wc -w` on the same file.
# Needs GNU time. Arguments name single traces.
# shellcheck source=benchmarks/setup.sh
source "$(dirname "$0")/setup.sh"

# Writes a trace, and the sum of its commands' times in nanoseconds.
#   plain    -ccl -cdt: steps of a write, 8 launches of 50 kernels and a blocking read, on two queues
#   stages   the same with -cds -dv
#   resaved  plain, pretty-printed with sorted keys
#   backlog  -dv with no blocking call for 600,000 commands at a time, and transfers of ever new sizes
generate() {
    awk -v kind="$1" -v bytes="${BYTES:-1000000000}" -v sum="$work/sum" '
    function put(line) { print line; written += length(line) + 1 }
    function span(tid, name, ns, id, colour,    ts, dur) {
        ts = sprintf("%.3f", now / 1000); dur = sprintf("%.3f", ns / 1000); now += ns + 150
        if (kind == "resaved")
            put("  {\n" (id == "" ? "" : "    \"args\": {\n      \"id\": " id "\n    },\n") "    \"dur\": " dur \
                ",\n    \"name\": \"" name "\",\n    \"ph\": \"X\",\n    \"pid\": 4100,\n    \"tid\": " tid \
                ",\n    \"ts\": " ts "\n  },")
        else
            put("{\"ph\":\"X\",\"pid\":4100,\"tid\":" tid ",\"name\":\"" name "\",\"ts\":" ts ",\"dur\":" dur colour \
                (id == "" ? "" : ",\"args\":{\"id\":" id "}") "},")
    }
    function enqueue(call, command) { span(4100, call, 900 + ids * 7919 % 4000, ids); pending[ids++] = command }
    function flush(    ns, queue, track) {
        for (; done < ids; done++) {
            ns = 5000 + done * 104729 % 90000; total += ns; queue = 1 + done % 2; track = done "." queue
            if (kind == "stages") {
                span(track, pending[done] " (Queued)", 200, done, ",\"cname\":\"thread_state_runnable\"")
                span(track, pending[done] " (Submitted)", 3000, done, ",\"cname\":\"cq_build_running\"")
                span(track, pending[done] " (Execution)", ns, done, ",\"cname\":\"thread_state_iowait\"")
            } else span(queue ".1", pending[done], ns, done)
            delete pending[done]
        }
        span(4100, "(device timing overhead)", 3000)
    }
    BEGIN {
        ids = done = 0; verbose = kind == "stages" || kind == "backlog"
        print "["
        for (queue = 1; queue <= 2; queue++)
            print "{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":4100,\"tid\":" queue ".1,\"args\":{\"name\":\"IOQ 0x" \
                queue "0.0.0 Synthetic GPU (CL_DEVICE_TYPE_GPU)\"}},"
        for (step = 0; written + (kind == "backlog" ? 150 * (ids - done) : 0) < bytes; step++) {
            size = verbose ? "( " (kind == "backlog" ? step : 262144) " bytes )" : ""
            enqueue("clEnqueueWriteBuffer", "clEnqueueWriteBuffer" size)
            for (launch = 0; launch < 8; launch++) {
                kernel = "stencil_" (step * 8 + launch) % 50
                span(4100, "clSetKernelArg", 120); span(4100, "clSetKernelArg", 90)
                enqueue("clEnqueueNDRangeKernel( " kernel " )", kernel (verbose ? " SIMD16 GWS[ 256 x 256 ] LWS[ 16 x 1 ]" : ""))
            }
            enqueue("clEnqueueReadBuffer" (kind == "backlog" ? "" : "( blocking )"), "clEnqueueReadBuffer" size)
            if (kind != "backlog" || ids - done >= 600000) flush()
        }
        flush()
        print "{\"ph\":\"M\",\"name\":\"clintercept_eof\",\"pid\":4100,\"tid\":0}\n]"
        printf "%.0f\n", total >sum
    }' >"$work/trace.json"
}

# The wall seconds and peak KiB of the faster of two runs.
measure() {
    for _ in 1 2; do env time -f '%e %M' "$@" "$work/trace.json" 2>&1 >"$work/out" | tail -n 1; done | sort -n | awk 'NR == 1'
}

echo "Targets: at most 1.00 times wc -w, and at most 256 MiB."
printf '%-8s %8s %8s %8s %8s\n' trace seconds 'wc -w' ratio MiB
(($#)) || set -- plain stages resaved backlog
for kind in "$@"; do
    generate "$kind"
    read -r words _ < <(LC_ALL=C.UTF-8 measure wc -w)
    read -r seconds kib < <(measure "$ACCELSCOPE" report --format json)
    python3 -c 'import json, sys
report = json.load(open(sys.argv[1]))
total = sum(row["total_ns"] for row in report["kernels"] + report["transfers"])
assert report["complete"] and total == int(open(sys.argv[2]).read()), total' "$work/out" "$work/sum"
    awk "BEGIN { printf \"%-8s %8.2f %8.2f %8.2f %8.0f\n\", \"$kind\", $seconds, $words, $seconds / $words, $kib / 1024 }"
done
