"""Synthetic checkpoints in other tools' schemes convert to the bf16 bits that numpy with ml_dtypes gives."""

import json
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from common import Array, convert, load, normal, per_element, same, save

FP8, BF16 = ml_dtypes.float8_e4m3fn, ml_dtypes.bfloat16
ALL = 1 << 30
SHAPES = [(300, 200), (128, 128), (129, 8), (700, 520)]


def compressed(kind: str, **weights: Any) -> dict[str, Any]:
    groups = {"group_0": {"targets": ["Linear"], "weights": {"type": kind, "num_bits": 8, **weights}}}
    return {"quant_method": "compressed-tensors", "format": f"{kind}-quantized", "config_groups": groups}


# The configuration, the scale's name and type, and the block.
SCHEMES: list[tuple[dict[str, Any], str, Any, tuple[int, int]]] = [
    (
        {"quant_method": "fp8", "fmt": "e4m3", "weight_block_size": [128, 128]},
        "scale_inv",
        np.float32,
        (128, 128),
    ),
    ({"quant_method": "fp8", "weight_block_size": [64, 100]}, "scale_inv", BF16, (64, 100)),
    ({"quant_method": "fp8", "activation_scheme": "static"}, "scale", np.float32, (ALL, ALL)),
    (compressed("float", strategy="channel", symmetric=True), "scale", BF16, (1, ALL)),
    (compressed("float", strategy="block", block_structure=[128, 64]), "scale", np.float16, (128, 64)),
    (compressed("int", strategy="tensor", symmetric=True), "scale", np.float32, (ALL, ALL)),
    (compressed("int", strategy="group", group_size=8, symmetric=False), "scale", BF16, (1, 8)),
]


def check(
    folder: Path, config: dict[str, Any], scale_name: str, scale_type: Any, block: tuple[int, int]
) -> None:
    rng = np.random.default_rng(1)
    weights = config.get("config_groups", {}).get("group_0", {}).get("weights", {})
    plain = {"norm.weight": normal((9,)).astype(BF16), "ids": np.arange(5), "0.input_scale": normal((1,))}
    shards: list[dict[str, Array]] = [dict(plain), {}]
    expected = dict(plain)
    for number, shape in enumerate(SHAPES):
        name, grid = f"{number}.weight", (-(-shape[0] // block[0]), -(-shape[1] // block[1]))
        scales = rng.uniform(1e-4, 1e-2, (1,) if block[0] == ALL else grid).astype(scale_type)
        codes = rng.integers(-128, 128, shape).astype(np.int8)
        if weights.get("type") != "int":
            codes = np.where(codes & 127 == 127, np.int8(0), codes).view(FP8)
        steps = codes.astype(np.float32)
        if weights.get("symmetric") is False:
            shards[0][f"{name}_zero_point"] = zero = rng.integers(-128, 128, grid).astype(np.int8)
            steps -= per_element(zero, block, shape)
        # Half of the scales are in another shard than their weight.
        shards[number % 2][name], shards[1][f"{name}_{scale_name}"] = codes, scales
        expected[name] = (steps * per_element(scales.astype(np.float32), block, shape)).astype(BF16)

    folder.mkdir()
    files = [f"model-0000{number}-of-00002.safetensors" for number in [1, 2]]
    places = {name: file for file, shard in zip(files, shards, strict=True) for name in shard}
    for file, shard in zip(files, shards, strict=True):
        save(folder / file, shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    rest = {"model_type": "test", "time_step_limit": [0.0, float("inf")]}
    (folder / "config.json").write_text(json.dumps({**rest, "quantization_config": config}, indent=2))

    convert(f"{folder} {folder}-out --to bf16")
    out = Path(f"{folder}-out")
    index = json.loads((out / "model.safetensors.index.json").read_text())
    assert index["weight_map"] == {name: places[name] for name in expected}
    assert index["metadata"]["total_size"] == sum(x.nbytes for x in expected.values())
    assert json.loads((out / "config.json").read_text()) == rest
    # One weight waits for a second pass, by which time config.json is out of reach.
    convert(f"{folder}/model.safetensors.index.json part.safetensors --to bf16 --exclude 0.weight")
    convert("part.safetensors merged.safetensors --to bf16")
    for found in [load(out / files[0]) | load(out / files[1]), load("merged.safetensors")]:
        assert found.keys() == expected.keys()
        for name, x in expected.items():
            same(found[name], x, (config, name))


def main() -> None:
    for number, scheme in enumerate(SCHEMES):
        check(Path(f"model{number}"), *scheme)


main()
