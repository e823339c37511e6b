import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from valfw.names import CROSSED_FORMS, DTYPES, FILLS, FLOATS, SMALL_FLOATS
from valfw.tensors.domain import Domain
from valfw.tensors.dtypes import BY_NAME, bits, format_of, round_to
from valfw.tensors.fills import generate
from valfw.tensors.forms import geometry
from valfw.tensors.info import TensorInfo
from valfw.tensors.memory import Guarded

shapes = st.lists(st.integers(0, 5), max_size=4).map(tuple)
seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)


def fill(name, shape, dtype="f32", position=0, draw=0, **domain):
    rng = np.random.default_rng(1)
    with np.errstate(all="ignore"):
        return generate(name, TensorInfo(shape, dtype), Domain(**domain), rng, position, draw)


@seeded
@given(shapes, st.sampled_from(CROSSED_FORMS), st.sampled_from(DTYPES), st.text(), st.booleans())
def test_a_form_holds_what_a_contiguous_copy_does(shape, form, dtype, key, moved):
    info, layout = TensorInfo(shape, dtype), geometry(form, shape, 0, key)
    tensor = Guarded(("mine", 0), info, layout, aligned=form != "offset")
    if moved:
        tensor.move(to_wall=False)
    data = fill("uniform", shape, dtype)
    if form == "broadcast":
        data = np.broadcast_to(data[tuple(slice(None if s else 1) for s in layout.strides)], shape)
    tensor.reset(0xAB, data)

    assert np.array_equal(tensor.array, data)
    assert min(tensor.start, tensor.bytes.size - tensor.start - tensor.length) >= 16 << 10
    assert ((tensor.bytes.ctypes.data + tensor.start) % 64 != 0) == (form == "offset")
    if form != "offset" and sum(n > 1 for n in shape) > 1 and data.size:
        assert tensor.array.flags.c_contiguous == (form == "contiguous")
    assert tensor.strays(tensor.bytes, writable=True) is None
    tensor.bytes[tensor.start - 1] = 0
    assert tensor.strays(tensor.bytes, writable=True).tolist() == [-1]


@seeded
@given(
    shapes, st.sampled_from(FILLS), st.sampled_from(DTYPES), st.integers(0, 2), st.integers(0, 1)
)
def test_every_fill_keeps_to_its_domain(shape, name, dtype, position, draw):
    data = fill(
        name,
        shape,
        dtype,
        position,
        draw,
        ordinary=True,
        limits=(0, 8) if dtype[0] in "iuq" else None,
    )
    assert (data.shape, data.dtype) == (shape, BY_NAME[dtype])
    if dtype in SMALL_FLOATS:
        assert np.isfinite(data).all()
    elif dtype in FLOATS:
        assert (np.abs(data.astype(np.float64)) < (1e93 if dtype == "f64" else 1e12)).all()
    elif name not in ("normal", "exhaustive"):
        assert ((data >= 0) & (data < 9)).all()


@pytest.mark.parametrize("dtype", ["f16", "bf16", "i16"])
def test_exhaustive_holds_every_value(dtype):
    assert np.unique(bits(fill("exhaustive", (256, 256), dtype, span=1))).size == 65536


def test_pairs_meet_across_inputs_and_side_by_side():
    a, b = (bits(fill("pairs", (225,), position=position)).tolist() for position in (0, 1))
    assert len(set(zip(a, b, strict=True))) == len(set(a)) ** 2 == 225
    walk = bits(fill("pairs", (450,), draw=1)).reshape(-1, 2)
    assert len(np.unique(walk, axis=0)) == 225


def test_each_special_value_gets_a_slice_of_its_own_along_the_reduced_axis():
    data = fill("special", (9, 16), axes=(0,))
    assert (~np.isfinite(data)).sum(axis=0).max() == 1
    tiny = format_of(data.dtype).subnormal
    for found in (np.isnan(data), data == np.inf, data == -np.inf, data == 0, data == tiny):
        assert found.any()


def test_a_special_integer_is_the_only_one_in_its_row():
    data = fill({"special": [255]}, (8, 5000), "u8")
    assert (data == 255).sum(axis=1).tolist() == [1] * 8


@pytest.mark.parametrize("dtype", FLOATS)
def test_special_nans_have_both_signs(dtype):
    data = fill("special", (16, 5), dtype)
    assert set(np.signbit(data[np.isnan(data)])) == {False, True}


def test_bounds_are_kept_after_rounding():
    data = fill({"uniform": [0.5, 1]}, (20000,), "bf16").astype(np.float64)
    assert (data.min(), data.max()) == (0.5, 1 - 2**-8)


def test_bf16_is_rounded_once():
    just_past_a_tie = np.array([1 + 2**-8 + 2**-40, 1 + 2**-8, 1e39])
    with np.errstate(over="ignore"):
        assert round_to(just_past_a_tie, BY_NAME["bf16"]).tolist() == [1 + 2**-7, 1, np.inf]
