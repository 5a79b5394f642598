"""Each layout equals one made with numpy's pad, reshape and transpose, and converts back."""

from pathlib import Path

import numpy as np
from common import Array, convert, load, normal, same, save

SHAPES = [
    (1, 1, 1, 1),
    (2, 3, 5, 7),
    (1, 4, 2, 33),
    (3, 1, 3, 65),
    (1, 17, 2, 3),
    (2, 34, 3, 2),
    (1, 3, 2, 1031),
]
LAYOUTS = {
    "nhwc": ["int8", "f32"],
    "dla_linear": ["int8", "f16"],
    "dla_hwc4": ["int8", "f16"],
    "dla_hwc4_xavier": ["int8", "f16"],
    "chw16": ["f16"],
    "chw32": ["int8", "f16", "f32"],
}
SCALE = np.float32(0.020792477)


def padded(x: Array, axis: int, multiple: int) -> Array:
    return np.pad(x, [(0, -size % multiple if d == axis else 0) for d, size in enumerate(x.shape)])


def arrange(x: Array, layout: str) -> Array:
    n, c, h, w = x.shape
    if layout == "nhwc":
        return x.transpose(0, 2, 3, 1)
    if layout == "dla_linear":
        return padded(x, 3, 64 // x.itemsize)
    if layout.startswith("chw"):
        lanes = int(layout[3:])
        return padded(x, 1, lanes).reshape(n, -1, lanes, h, w).transpose(0, 1, 3, 4, 2)
    lanes, row = 1 if c == 1 else 4, 32 if layout.endswith("xavier") else 64
    return padded(padded(x.transpose(0, 2, 3, 1), 3, lanes), 2, row // lanes // x.itemsize)


def check(x: Array, layout: str, to: str) -> None:
    what = (x.shape, layout, to)
    if to == "int8":
        codes = np.clip(np.rint(x / SCALE), -128, 127).astype(np.int8)
        values, scale = codes * SCALE, "--calibration net.cache --name input:0"
    else:
        codes = x.astype(np.float16 if to == "f16" else np.float32)
        values, scale = codes.astype(np.float32), ""
    expected = arrange(codes, layout)
    np.save("nchw.npy", x)
    np.save("nhwc.npy", np.ascontiguousarray(arrange(x, "nhwc")))

    convert(f"nchw.npy out.npy --to {to} --layout {layout} {scale}")
    same(np.load("out.npy"), expected, what)
    convert("out.npy back.npy --to f32")
    same(np.load("back.npy"), values, what)

    convert(f"nhwc.npy out.bin --from-layout nhwc --to {to} --layout {layout} {scale}")
    assert Path("out.bin").read_bytes() == expected.tobytes(), what
    # As a device would leave it: no side file, and anything at all in the padding.
    np.where(arrange(np.ones_like(codes), layout) == 1, expected, 77).astype(codes.dtype).tofile("device.bin")
    shape = ",".join(map(str, expected.shape if layout == "nhwc" else x.shape))
    convert(
        f"device.bin back.npy --from {to} --from-layout {layout} --shape {shape} --to f32 --layout nhwc {scale}"
    )
    same(np.load("back.npy"), arrange(values, "nhwc"), what)


def main() -> None:
    Path("net.cache").write_text("TRT-8601-EntropyCalibration2\nother: 3dcaa048\ninput:0: 3caa54fc\n")
    for layout, types in LAYOUTS.items():
        for shape in SHAPES:
            for to in types if "hwc4" not in layout or shape[1] <= 4 else []:
                check(normal(shape), layout, to)
    # Images that are larger than a chunk, with a scale for each channel.
    x = normal((2, 35, 91, 93))
    save("in.safetensors", {"x": x, "bias": normal((35,))})
    convert("in.safetensors out.safetensors --to int8 --axis 1 --layout chw32")
    scales = np.abs(x).max((0, 2, 3), keepdims=True) / np.float32(127)
    codes = np.rint(x / scales).astype(np.int8)
    same(load("out.safetensors")["x"], arrange(codes, "chw32"), "per channel")
    convert("out.safetensors moved.safetensors --to int8 --layout dla_linear")
    same(load("moved.safetensors")["x"], arrange(codes, "dla_linear"), "moved")
    convert("moved.safetensors back.safetensors --to f32")
    same(load("back.safetensors")["x"], codes * scales, "per channel, back")


main()
