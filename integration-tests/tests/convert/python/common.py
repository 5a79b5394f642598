"""What the checks against numpy, ml_dtypes and onnxruntime share.

Each check is run as `python3 CHECK.py COMMAND`, in an empty folder.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import safetensors
from numpy.typing import NDArray

Array = NDArray[Any]

DTYPES: dict[str, Any] = {
    "F64": np.float64,
    "F32": np.float32,
    "F16": np.float16,
    "BF16": ml_dtypes.bfloat16,
    "I8": np.int8,
    "U8": np.uint8,
    "I16": np.int16,
    "U16": np.uint16,
    "I32": np.int32,
    "U32": np.uint32,
    "I64": np.int64,
    "U64": np.uint64,
    "BOOL": np.bool_,
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "F8_E5M2": ml_dtypes.float8_e5m2,
    "F8_E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "F8_E8M0": ml_dtypes.float8_e8m0fnu,
}


def convert(arguments: str) -> Any:
    """Runs the command, and gives its JSON report."""
    command = [sys.argv[1], "convert", *arguments.split(), "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, (arguments, done.stderr)
    return json.loads(done.stdout)


def load(path: str | Path) -> dict[str, Array]:
    """Opens a file with Python's safetensors. Packed types come as their bytes."""
    parse: Any = safetensors.deserialize
    tensors = {}
    for name, view in parse(Path(path).read_bytes()):
        flat = np.frombuffer(view["data"], DTYPES.get(view["dtype"], np.uint8))
        tensors[name] = flat.reshape(view["shape"]) if view["dtype"] in DTYPES else flat
    return tensors


def save(path: str | Path, tensors: dict[str, Array]) -> None:
    from safetensors import numpy as writer

    writer.save_file(tensors, str(path), {"format": "pt"})


def same(found: Array, expected: Array, what: object) -> None:
    """Compares type, shape and every bit."""
    expected = np.asarray(expected)
    forms = (found.dtype, found.shape), (expected.dtype, expected.shape)
    assert forms[0] == forms[1], (what, forms)
    assert found.tobytes() == expected.tobytes(), (what, int((found != expected).sum()), "elements differ")


def normal(shape: tuple[int, ...], seed: int = 0) -> Array:
    return np.asarray(np.random.default_rng(seed).standard_normal(shape), np.float32)


def per_block(values: Array, block: tuple[int, ...], reduce: np.ufunc) -> Array:
    for axis, size in enumerate(block):
        values = reduce.reduceat(values, np.arange(0, values.shape[axis], size), axis)
    return values


def per_element(scales: Array, block: tuple[int, ...], shape: tuple[int, ...]) -> Array:
    scales = scales.reshape([-(-size // step) for size, step in zip(shape, block, strict=True)])
    for axis, size in enumerate(block):
        scales = scales.take(np.arange(shape[axis]) // size, axis)
    return scales
