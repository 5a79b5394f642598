"""Every type at every granularity, and back, equals a construction in numpy with ml_dtypes."""

from typing import Any

import ml_dtypes
import numpy as np
from common import Array, convert, load, normal, per_block, per_element, same, save

INTEGERS = {f"{sign}int{bits}": bits for sign in ["", "u"] for bits in [2, 4, 8, 16]}
FLOATS: dict[str, Any] = {
    "e4m3fn": ml_dtypes.float8_e4m3fn,
    "e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "e5m2": ml_dtypes.float8_e5m2,
    "e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
}
MX = {"mxfp8": "e4m3fn", "mxfp8_e5m2": "e5m2", "mxfp6": "e2m3", "mxfp6_e3m2": "e3m2", "mxfp4": "e2m1"}
ALL = 1 << 30
# The options, and the block that they mean in three dimensions.
GRANULARITIES = {
    "": (ALL, ALL, ALL),
    "--axis 0": (1, ALL, ALL),
    "--axis 1": (ALL, 1, ALL),
    "--axis -1": (ALL, ALL, 1),
    "--block 7": (1, 1, 7),
    "--block 3 --axis 1": (1, 3, 1),
    "--block 5x16": (1, 5, 16),
}


def pack(codes: Array, bits: int) -> bytes:
    if bits >= 8:
        return codes.tobytes()
    stream = np.unpackbits(codes.view(np.uint8).reshape(-1, 1), axis=1, count=bits, bitorder="little")
    return np.packbits(stream.ravel(), bitorder="little").tobytes()


def narrow(steps: Array, to: str) -> Array:
    greatest = float(ml_dtypes.finfo(FLOATS[to]).max)
    return np.asarray(np.clip(steps, -greatest, greatest)).astype(FLOATS[to])


def expect(x: Array, to: str, block: tuple[int, ...]) -> tuple[bytes, Array, Array]:
    """The packed codes, the scales and the values that come back."""
    greatest = per_block(np.abs(x), block, np.maximum)
    if to in FLOATS:
        info = ml_dtypes.finfo(FLOATS[to])
        scales = greatest / np.float32(info.max)
        wide = per_element(scales, block, x.shape)
        codes = narrow(x / wide, to)
        return pack(codes, info.bits), scales, codes.astype(np.float32) * wide
    bits, zero = INTEGERS[to], np.zeros_like(x)
    low, high = (0, 2**bits - 1) if to[0] == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    scales = greatest / np.float32(high)
    if low == 0:
        least = np.minimum(per_block(x, block, np.minimum), 0)
        scales = (np.maximum(per_block(x, block, np.maximum), 0) - least) / np.float32(high)
        zero = per_element(np.rint(-least / scales), block, x.shape)
    wide = per_element(scales, block, x.shape)
    codes = np.clip(np.rint(x / wide) + zero, low, high).astype(f"{to[0]}{max(bits // 8, 1)}")
    return pack(codes, bits), scales, (codes - zero.astype(np.int64)).astype(np.float32) * wide


def expect_mx(x: Array, to: str) -> tuple[bytes, Array, Array]:
    block = (1, 1, 32)
    limit = 1.0 if to == "mxint8" else float(ml_dtypes.finfo(FLOATS[MX[to]]).max)
    scales = np.ldexp(
        np.float32(1), np.frexp(per_block(np.abs(x), block, np.maximum))[1] - np.frexp(limit)[1]
    )
    wide = per_element(scales, block, x.shape)
    if to == "mxint8":
        codes = np.clip(np.rint(x / wide * 64), -128, 127).astype(np.int8)
        return codes.tobytes(), scales, codes / np.float32(64) * wide
    codes = narrow(x / wide, MX[to])
    return pack(codes, ml_dtypes.finfo(codes.dtype).bits), scales, codes.astype(np.float32) * wide


def check(x: Array, to: str, options: str, end: str) -> None:
    what = (x.shape, to, options, end)
    codes, scales, values = expect_mx(x, to) if "mx" in to else expect(x, to, GRANULARITIES[options])
    save("in.safetensors", {"x": x})
    convert(f"in.safetensors out.{end} --to {to} {options}")
    stored = load(f"out.{end}" if end == "safetensors" else f"out.{end}.scales")
    if end != "safetensors":
        stored["x"] = np.load("out.npy") if end == "npy" else np.fromfile("out.bin", np.uint8)
    assert stored["x"].tobytes() == codes, what
    same(stored["x_scale"].astype(np.float32), scales if options or "mx" in to else scales[0, 0, 0], what)
    convert(f"out.{end} back.npy --to f32")
    same(np.load("back.npy"), values, what)


def check_orders() -> None:
    """Either memory order and byte order, from every wide float."""
    for shape in [(), (0, 3), (5,), (3, 1), (1030, 1100), (2, 3, 4, 5), (3, 1500, 2), (40, 3, 40, 33)]:
        for dtype in ["<f4", ">f4", ">f2", ">f8"][: 1 if 1030 in shape else 4]:
            x = normal(shape).astype(dtype)
            np.save("in.npy", np.array(x, order="F"))
            convert("in.npy out.npy --to f16")
            same(np.load("out.npy"), np.array(x, np.float16, order="C"), (shape, dtype))
    halfway = np.array([1 + 2**-11 + 2**-40, 1e-300, 65519.9999999])
    np.save("in.npy", halfway)
    convert("in.npy out.npy --to f16")
    same(np.load("out.npy"), halfway.astype(np.float16), "f64 rounds once")
    for name, dtype in [("bf16", ml_dtypes.bfloat16), *list(FLOATS.items())[:4]]:
        x = normal((4, 5)).astype(dtype)
        np.save("in.npy", x)
        convert(f"in.npy out.npy --from {name} --to f64")
        same(np.load("out.npy"), x.astype(np.float64), name)


def main() -> None:
    ends = ["safetensors", "npy", "bin"]
    cases = [(to, options) for to in [*INTEGERS, *FLOATS] for options in GRANULARITIES]
    for number, (to, options) in enumerate(cases + [(to, "") for to in [*MX, "mxint8"]]):
        check(normal((3, 11 + number % 2, 45), number), to, options, ends[number % 3])
    # These take several chunks, which start in the middle of rows, blocks and bytes.
    for number, options in enumerate(GRANULARITIES):
        to = ["int4", "uint2", "e2m3"][number % 3]
        check(normal([(2, 523, 511), (1301, 9, 35)][number % 2]), to, options, "safetensors")
    check(normal((1, 1, 300_001)), "mxfp6", "", "bin")
    check(normal((7, 1001, 45)), "mxfp4", "", "npy")
    check(normal((1, 7, 60_001)), "uint4", "--block 5x16", "npy")
    check_orders()


main()
