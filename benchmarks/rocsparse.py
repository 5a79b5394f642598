#!/usr/bin/env python3
"""Checks and times `accelscope occupancy` on Debian 12's rocSPARSE against LLVM's own tools.

Needs the packages llvm-22 and util-linux, a release build, and 3 GB in the temporary folder.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

LLVM = Path("/usr/lib/llvm-22/bin")
SPEEDUP_TARGET = 10
HEAP_TARGET_MIB = 256

# Our JSON keys and the metadata's. A count that the metadata leaves out is 0.
COUNTS = {
    "vgprs": "vgpr_count",
    "agprs": "agpr_count",
    "sgprs": "sgpr_count",
    "lds_bytes": "group_segment_fixed_size",
    "scratch_bytes": "private_segment_fixed_size",
    "spilled_vgprs": "vgpr_spill_count",
    "spilled_sgprs": "sgpr_spill_count",
    "wave_size": "wavefront_size",
    "workgroup_size": "max_flat_workgroup_size",
}
# A kernel's own keys are indented by four columns, and its arguments' by more.
KERNEL_KEY = re.compile(r"  ([- ]) \.(\w+): *(.*)")

Row = tuple[str | int, ...]


def fetch(folder: Path) -> Path:
    subprocess.run(["apt-get", "download", "librocsparse0"], cwd=folder, check=True)
    subprocess.run(["dpkg-deb", "-x", next(folder.glob("*.deb")), folder / "deb"], check=True)
    return next((folder / "deb").rglob("librocsparse.so.0.1"))


def run_llvm(library: Path, folder: Path, notes: Path) -> None:
    """llvm-objdump writes each code object beside its input, which is why that is a link."""
    link = folder / "library.so"
    link.symlink_to(library)
    subprocess.run([LLVM / "llvm-objdump", "--offloading", link], stdout=subprocess.DEVNULL, check=True)
    with notes.open("wb") as out:
        objects = sorted(folder.glob("*amdgcn*"))
        subprocess.run([LLVM / "llvm-readelf", "--notes", *objects], stdout=out, check=True)


def llvm_rows(notes: Path) -> Iterator[Row]:
    kernels: list[dict[str, str]] = []
    with notes.open() as lines:
        for line in lines:
            if key := KERNEL_KEY.match(line):
                if key[1] == "-":
                    kernels.append({})
                kernels[-1][key[2]] = key[3]
            elif line.startswith("amdhsa.target:"):
                target = line.split("--")[1].strip("'\n")
                for kernel in kernels:
                    yield (target, kernel["name"], *(int(kernel.get(name, 0)) for name in COUNTS.values()))
                kernels = []


def our_rows(report: Path) -> Iterator[Row]:
    for kernel in json.loads(report.read_bytes())["kernels"]:
        yield (kernel["target_id"], kernel["name"], *(kernel[key] or 0 for key in COUNTS))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def least_heap_mib(command: list[str | Path]) -> int | None:
    """The data limit counts the heap and thread stacks, and not the mapped input."""
    for mib in (64, 96, 128, 192, HEAP_TARGET_MIB):
        limited = ["prlimit", f"--data={mib << 20}", "--core=0", *command]
        if subprocess.run(limited, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False).returncode == 0:
            return mib
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, help="librocsparse.so.0.1, instead of downloading it")
    parser.add_argument("--accelscope", type=Path, default=Path(__file__).parents[1] / "target/release/accelscope")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        library = args.library.resolve() if args.library else fetch(folder)
        objects, notes, report = folder / "objects", folder / "notes.txt", folder / "report.json"
        command = [args.accelscope, "occupancy", library, "--format", "json"]
        theirs, ours = [], []
        for _ in range(args.rounds):
            # Both sides write new files, and neither is timed while the other's are flushed or freed.
            notes.unlink(missing_ok=True)
            report.unlink(missing_ok=True)
            objects.mkdir()
            theirs.append(seconds(lambda: run_llvm(library, objects, notes)))
            shutil.rmtree(objects)
            ours.append(seconds(lambda: subprocess.run([*command, "-o", report], check=True)))
        expected, found = Counter(llvm_rows(notes)), Counter(our_rows(report))
        heap = least_heap_mib(command)

    different = (expected - found) + (found - expected)
    for row in list(different)[:5]:
        print("differs:", row)
    speedup = min(theirs) / min(ours)
    print(f"kernels   {found.total()} of llvm-readelf's {expected.total()}; {different.total()} differ (target 0)")
    print(f"time      LLVM {min(theirs):.2f} s, accelscope {min(ours):.3f} s, each the best of {args.rounds}")
    print(f"speed-up  {speedup:.1f} (target {SPEEDUP_TARGET} or more)")
    print(f"heap      runs within {heap} MiB (target {HEAP_TARGET_MIB} or less)")
    return int(not expected or bool(different) or speedup < SPEEDUP_TARGET or heap is None)


if __name__ == "__main__":
    sys.exit(main())
