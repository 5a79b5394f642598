"""Times onnxruntime and ml_dtypes for the benchmark beside this file, which starts it.

Standard input holds a line with a count, that many float32 values, and then one request a line:
`PEER TYPE ELEMENTS CALLS`. Each answer is the seconds that the calls took and a sum of the output's first bytes.
"""

import functools
import sys
import time
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

SCALES = {"int8": 0.02, "int16": 0.0001}
ZERO_POINT = 3
SUMMED_BYTES = 1 << 15

Array = NDArray[Any]


def quantize_linear(values: Array, codes: Array, scale: float) -> Callable[[], object]:
    """Binds both buffers beforehand, so that a call neither allocates nor copies."""
    constants = [
        numpy_helper.from_array(np.array(scale, np.float32), "scale"),
        numpy_helper.from_array(np.array(ZERO_POINT, codes.dtype), "zero"),
    ]
    graph = helper.make_graph(
        [helper.make_node("QuantizeLinear", ["x", "scale", "zero"], ["y"])],
        "quantize",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, values.shape)],
        [helper.make_tensor_value_info("y", helper.np_dtype_to_tensor_dtype(codes.dtype), codes.shape)],
        constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, values.dtype, values.shape, values.ctypes.data)
    binding.bind_output("y", "cpu", 0, codes.dtype, codes.shape, codes.ctypes.data)
    return lambda: session.run_with_iobinding(binding)


def aligned(elements: int, dtype: np.dtype[Any]) -> Array:
    """An array that begins on a cache line, as the benchmark's own buffers do."""
    raw = np.ones(elements * dtype.itemsize + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + elements * dtype.itemsize].view(dtype)


def main() -> None:
    stdin = sys.stdin.buffer
    pattern = np.frombuffer(stdin.read(4 * int(stdin.readline())), np.float32)

    @functools.lru_cache(maxsize=1)
    def prepare(peer: str, name: str, elements: int) -> tuple[Callable[[], object], Array, Array]:
        values = aligned(elements, pattern.dtype)
        values[:] = np.resize(pattern, elements)
        if peer == "onnxruntime":
            codes = aligned(elements, np.dtype(name))
            return quantize_linear(values, codes, SCALES[name]), values, codes
        codes = aligned(elements, np.dtype(getattr(ml_dtypes, f"float8_{name}")))
        return lambda: np.copyto(codes, values, casting="unsafe"), values, codes

    for line in stdin:
        peer, name, elements, calls = line.decode().split()
        convert, _, codes = prepare(peer, name, int(elements))
        started = time.perf_counter()
        for _call in range(int(calls)):
            convert()
        seconds = time.perf_counter() - started
        head = codes.view(np.uint8)[:SUMMED_BYTES].astype(np.int64)
        print(seconds, int(head @ np.arange(1, head.size + 1)), flush=True)


if __name__ == "__main__":
    main()
