"""A real model in bf16, fp8 and int8 equals what ml_dtypes, numpy and onnxruntime make of it."""

import ml_dtypes
import numpy as np
import onnxruntime
import safetensors
from common import Array, convert, load, same
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper


def quantizer(code: int) -> onnxruntime.InferenceSession:
    """QuantizeLinear and DequantizeLinear along axis 0, which gives the values that the codes stand for."""
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "scale"], ["q"], axis=0, output_dtype=code),
        helper.make_node("Cast", ["q"], ["codes"], to=TensorProto.FLOAT),
        helper.make_node("DequantizeLinear", ["q", "scale"], ["y"], axis=0),
    ]
    x, scale, codes, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ["x", "scale", "codes", "y"]
    )
    graph = helper.make_graph(nodes, "round trip", [x, scale], [codes, y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def check_scaled(path: str, weights: dict[str, Array], to: str) -> None:
    is_int8 = to == "int8"
    report = convert(f"{path} {to}.safetensors --to {to}" + (" --axis 0" if is_int8 else ""))
    convert(f"{to}.safetensors back.safetensors --to f32")
    stored, back = load(f"{to}.safetensors"), load("back.safetensors")
    session = quantizer(TensorProto.INT8 if is_int8 else TensorProto.FLOAT8E4M3FN)
    errors = {row["name"]: row["error"] for row in report["tensors"]}
    assert back.keys() == weights.keys() == errors.keys()
    for name, x in weights.items():
        if x.dtype != np.float32:
            same(stored[name], x, name)
            same(back[name], x, name)
            continue
        by_row = is_int8 and x.ndim == 2
        greatest = np.abs(x).max(1, keepdims=True) if by_row else np.abs(x).max()
        scale = np.where(greatest == 0, 1, greatest / np.float32(127 if is_int8 else 448)).astype(np.float32)
        scale = np.asarray(np.maximum(scale, np.finfo(np.float32).tiny))
        same(stored[f"{name}_scale"], scale, name)
        codes = np.rint(x / scale).astype(np.int8) if is_int8 else (x / scale).astype(ml_dtypes.float8_e4m3fn)
        same(stored[name], codes, name)
        same(back[name], codes.astype(np.float32) * scale, name)
        theirs = session.run(None, {"x": x, "scale": scale.ravel() if by_row else scale})
        same(stored[name].astype(np.float32), theirs[0], (name, "QuantizeLinear"))
        same(back[name], theirs[1], (name, "DequantizeLinear"))
        miss = x.astype(np.float64) - back[name]
        assert np.isclose(errors[name]["max"], np.abs(miss).max(), rtol=1e-5, atol=0), name
        assert np.isclose(errors[name]["rms"], np.sqrt((miss**2).mean()), rtol=1e-3, atol=1e-20), name


def main() -> None:
    path = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    weights = load(path)
    assert sum(x.size for x in weights.values()) > 22_000_000
    convert(f"{path} bf16.safetensors --to bf16")
    stored = load("bf16.safetensors")
    assert stored.keys() == weights.keys()
    for name, x in weights.items():
        same(stored[name], x.astype(ml_dtypes.bfloat16) if x.dtype == np.float32 else x, name)
    for to in ["fp8", "int8"]:
        check_scaled(path, weights, to)
    for to in ["bf16", "fp8", "int8"]:
        with safetensors.safe_open(f"{to}.safetensors", "numpy") as file:
            assert file.metadata()["format"] == "pt"


main()
