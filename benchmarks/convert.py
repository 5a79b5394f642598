"""Times `accelscope convert` beside the numpy script that would do the same, and measures both peaks of memory.

Usage: python3 benchmarks/convert.py [COMMAND]. It needs numpy, ml_dtypes and safetensors, and 2 GiB of temporary
space. The data is synthetic: one tensor of 64 Mi elements.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

PRELUDE = """
import json, ml_dtypes, numpy as np, safetensors
from safetensors.numpy import load_file, save_file
fp8, bf16, N = ml_dtypes.float8_e4m3fn, ml_dtypes.bfloat16, 8192
"""
MAKE = """
x = np.random.default_rng(0).standard_normal((N, N), np.float32)
save_file({"weight": x}, "f32.safetensors")
save_file({"weight": x.astype(fp8), "weight_scale_inv": np.abs(x[:64, :64]) + 1}, "fp8.safetensors")
json.dump({"quantization_config": {"quant_method": "fp8", "weight_block_size": [128, 128]}}, open("fp8.json", "w"))
np.save("images.npy", x.reshape(16, 64, 256, 256))
np.save("fortran.npy", x.T)
"""
LOAD = 'x = load_file("f32.safetensors")["weight"]\n'
# A name, the command's arguments, and the script, which measures no error.
CASES = [
    (
        "f32 to bf16",
        "f32.safetensors out.safetensors --to bf16",
        LOAD + 'save_file({"w": x.astype(bf16)}, "out.safetensors")',
    ),
    (
        "f32 to int8, per row",
        "f32.safetensors out.safetensors --to int8 --axis 0",
        LOAD + "s = np.abs(x).max(1, keepdims=True) / 127\n"
        'save_file({"w": np.rint(x / s).astype(np.int8), "s": s}, "out.safetensors")',
    ),
    (
        "f32 to mxfp8",
        "f32.safetensors out.safetensors --to mxfp8",
        LOAD
        + "x = x.reshape(-1, 32)\ns = np.ldexp(np.float32(1), np.frexp(np.abs(x).max(1, keepdims=True))[1] - 9)\n"
        'save_file({"w": np.clip(x / s, -448, 448).astype(fp8), "s": s}, "out.safetensors")',
    ),
    (
        "fp8 in tiles to bf16",
        "fp8.safetensors out.safetensors --to bf16 --config fp8.json",
        (
            't = {name: view["data"] for name, view in safetensors.deserialize(open("fp8.safetensors", "rb").read())}\n'
            'x = np.frombuffer(t["weight"], fp8).astype(np.float32).reshape(64, 128, 64, 128)\n'
            'x *= np.frombuffer(t["weight_scale_inv"], np.float32).reshape(64, 1, 64, 1)\n'
            'save_file({"w": x.astype(bf16)}, "out.safetensors")'
        ),
    ),
    (
        "f32 to int8 in chw32",
        "images.npy out.bin --to int8 --scale 0.05 --layout chw32",
        (
            'q = np.clip(np.rint(np.load("images.npy") / np.float32(0.05)), -128, 127).astype(np.int8)\n'
            'np.ascontiguousarray(q.reshape(16, 2, 32, 256, 256).transpose(0, 1, 3, 4, 2)).tofile("out.bin")'
        ),
    ),
    (
        "Fortran order to f16",
        "fortran.npy out.npy --to f16",
        'np.save("out.npy", np.ascontiguousarray(np.load("fortran.npy").astype(np.float16)))',
    ),
]


def measure(command: list[str], folder: str) -> tuple[float, float]:
    """The least CPU seconds of three runs, and the peak of resident MiB."""
    seconds, peak = [], 0.0
    for _ in range(3):
        child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            sys.exit(f"failed: {command}")
        seconds.append(usage.ru_utime + usage.ru_stime)
        peak = max(peak, usage.ru_maxrss / 1024)
    return min(seconds), peak


def main() -> None:
    command = Path(sys.argv[1] if len(sys.argv) > 1 else "target/release/accelscope").resolve()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", PRELUDE + MAKE], cwd=folder, check=True)
        imports, _ = measure([sys.executable, "-c", PRELUDE], folder)
        print(f"{'':22}{'seconds':>8}{'speed over numpy':>18}{'peak MiB':>10}{'numpy peak MiB':>16}")
        for name, arguments, script in CASES:
            ours, our_peak = measure([str(command), "convert", *arguments.split()], folder)
            theirs, their_peak = measure([sys.executable, "-c", PRELUDE + script], folder)
            print(f"{name:22}{ours:8.2f}{(theirs - imports) / ours:18.1f}{our_peak:10.0f}{their_peak:16.0f}")


main()
