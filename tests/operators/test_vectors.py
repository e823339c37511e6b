"""References against vectors that were worked out from the formulas."""

import numpy as np
import pytest
from references import evaluate


def reference(name, *inputs, **attributes):
    arrays = [x if isinstance(x, np.ndarray) else np.float32(x) for x in inputs]
    return evaluate(name, *arrays, **attributes)


def test_channel_shuffle():
    x = np.arange(6).reshape(6, 1, 1)
    assert reference("channel_shuffle", x, groups=3).ravel().tolist() == [0, 2, 4, 1, 3, 5]


def test_exp():
    assert reference("exp", [0, 1, -np.inf]).tolist() == [1, pytest.approx(2.718281828459045), 0]


def test_pow():
    assert reference("pow", [1, 2], [2, 3], scale=2, shift=1).tolist() == [9, 125]
    assert reference("pow", [0, 1], [2], scale=0.5, shift=2).tolist() == [4, 6.25]
    assert reference("pow", [-np.inf, -np.inf], [0.5]).tolist() == [np.inf, np.inf]


def test_l2_normalize():
    out = reference("l2_normalize", np.ones((2, 3, 4, 5)), axes=[0, 1, 2])
    np.testing.assert_allclose(out, np.full((2, 3, 4, 5), 24**-0.5))
    assert reference("l2_normalize", [0.001], axes=[0]) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("box", "side", "method", "rows"),
    [
        ([0, 0, 1, 1], 1, "bilinear", "1"),
        ([0, 0, 1, 1], 3, "bilinear", "1 1.667 34.667 / 2.333 3 35.556 / 35.333 35.778 57.333"),
        ([0, 0, 1, 1], 3, "nearest", "1 1 2 / 1 1 2 / 3 3 4"),
        ([0.25, 0.25, 0.75, 0.75], 2, "bilinear", "1 2 / 3 4"),
        ([1, 1, 0, 0], 2, "bilinear", "4 3 / 2 1"),
        ([-1, -1, 1, 1], 3, "bilinear", "100 100 100 / 100 1 2 / 100 3 4"),
    ],
)
def test_crop_resize(box, side, method, rows):
    image, index = np.uint8([1, 2, 3, 4]).reshape(1, 2, 2, 1), np.int32([0])
    attributes = {"crop_size": [side, side], "method": method, "extrapolation": 100}
    out = reference("crop_resize", image, [box], index, **attributes)
    expected = [[float(n) for n in row.split()] for row in rows.split("/")]
    np.testing.assert_allclose(out[0, :, :, 0], expected, atol=5e-4, rtol=0, strict=True)


def test_the_corners_of_the_catalogue():
    halves = [0.25, 0.75, 1.25, 1.75, 1e9]
    assert reference("quantize", halves, scale=0.5, zero_point=0, to="i8").tolist() == [
        0,
        2,
        2,
        4,
        127,
    ]
    assert reference("argmax", [3, np.nan, 1, 5]) == 1
    assert reference("reduce_sum", np.full(65538, 65535, np.uint16), axes=[0]) == 65534
    assert reference("matmul", np.ones((4, 0)), np.ones((0, 4))).tolist() == [[0] * 4] * 4
    normal = reference("layer_norm", [40000, 40001, 40002, 40003], [1] * 4, [0] * 4)
    np.testing.assert_allclose(normal, [-1.3416, -0.4472, 0.4472, 1.3416], atol=1e-4)
