"""What recording costs `water.py` on a GPU, and how near the sampled totals are to those of `--timing all`.

Needs the Python package openmm. All runs start up together and then take turns at the device, so that a change
in the machine's speed meets each way of recording.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean, median

UNRECORDED = "unrecorded"
WAYS = [UNRECORDED, "auto", "all"]
TARGETS = {"auto": 1.25, "all": 2.3}
TOLERANCE = 0.1


def read_line(process: "subprocess.Popen[str]") -> str:
    assert process.stdout
    return process.stdout.readline() or sys.exit("water.py has failed")


def take_turn(process: "subprocess.Popen[str]") -> float:
    print(file=process.stdin, flush=True)
    return float(read_line(process).split()[0])


def kernel_totals(accelscope: str, recording: Path) -> dict[str, int]:
    report = json.loads(subprocess.check_output([accelscope, "report", recording, "--format", "json"]))
    return {kernel["name"]: kernel["total_ns"] for kernel in report["kernels"]}


def print_errors(sampled: list[dict[str, int]], whole: list[dict[str, int]]) -> None:
    expected = {name: mean(run[name] for run in whole) for name in whole[0]}
    large = {name: total for name, total in expected.items() if total >= sum(expected.values()) / 100}
    print(f"\nFor {len(large)} kernels, each run's total in percent above the mean under all: auto | all")
    for name, total in sorted(large.items(), key=lambda kernel: -kernel[1]):
        errors = [" ".join(f"{(run[name] / total - 1) * 100:+3.0f}" for run in runs) for runs in (sampled, whole)]
        print(f"{name:30}", " | ".join(errors))
    for way, runs in [("auto", sampled), ("all", whole)]:
        misses = [sum(abs(run[name] / total - 1) > TOLERANCE for name, total in large.items()) for run in runs]
        worst = max(abs(median(run[name] for run in runs) / total - 1) for name, total in large.items())
        print(f"{way:10} kernels off by over {TOLERANCE:.0%} in each run: {misses}; worst median of a kernel {worst:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("accelscope", help="the command to measure")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--box", default="6")
    parser.add_argument("--steps", default="4000")
    parser.add_argument("--keep", type=Path, help="a folder for the recordings")
    options = parser.parse_args()
    program = [sys.executable, str(Path(__file__).with_name("water.py")), options.box, options.steps, "--wait"]

    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        runs = [(way, folder / f"{way}-{turn}.clcap") for turn in range(options.rounds) for way in WAYS]
        processes = []
        for way, recording in runs:
            record = [options.accelscope, "record", "--quiet", "--timing", way, "-o", recording, "--"]
            command = program if way == UNRECORDED else record + program
            processes.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        for process in processes:
            # OpenMM warns first about a runtime that it does not know.
            while read_line(process) != "ready\n":
                pass

        steps: dict[str, list[float]] = {way: [] for way in WAYS}
        for (way, _), process in zip(runs, processes):
            steps[way].append(take_turn(process))
        for way, times in steps.items():
            print(f"{way:10} {median(times):4.0f} us a step, of {times}")
        for way, target in TARGETS.items():
            paired = median(time / alone for time, alone in zip(steps[way], steps[UNRECORDED]))
            fastest = min(steps[way]) / min(steps[UNRECORDED])
            print(f"{way:10} {paired:.2f} times in the median round, {fastest:.2f} between the fastest (target {target})")

        # The runs end only now, since shutting down holds up the driver.
        for process in processes:
            print(file=process.stdin, flush=True)
        if any(process.wait() for process in processes):
            sys.exit("a run has failed")
        with ThreadPoolExecutor() as pool:
            totals = {
                way: pool.map(lambda path: kernel_totals(options.accelscope, path), sorted(folder.glob(f"{way}-*")))
                for way in TARGETS
            }
        print_errors(list(totals["auto"]), list(totals["all"]))


if __name__ == "__main__":
    main()
