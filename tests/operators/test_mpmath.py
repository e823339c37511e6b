"""The elementwise references against mpmath, which shares no code with NumPy or the C library.

mpmath has no signed zero and goes complex outside a domain, so those results are C99's tables.
"""

import itertools
import math
from math import inf, nan

import ml_dtypes
import numpy as np
import pytest
from mpmath import mp, mpf
from references import evaluate

from valfw.tensors.dtypes import BY_NAME, round_to

FLOATS = ["f16", "bf16", "f32", "f64"]
# Significant bits, and the exponents of the smallest normal and of the largest binade.
FORMATS = {
    "f16": (11, -14, 15),
    "bf16": (8, -126, 127),
    "f32": (24, -126, 127),
    "f64": (53, -1022, 1023),
}


@pytest.fixture(autouse=True)
def precise():
    with mp.workprec(200), np.errstate(all="ignore"):
        yield


def sample(dtype, count=400, seed=0):
    """Finite and not zero: every magnitude, moderate values, subnormals and the type's limits."""
    kind, rng = BY_NAME[dtype], np.random.default_rng(seed)
    info = ml_dtypes.finfo(kind)
    tiny, normal, top = map(float, (info.smallest_subnormal, info.smallest_normal, info.max))
    edges = [tiny, 3 * tiny, normal - tiny, normal, top, 1, 1 + float(info.eps), 11, 88.7, 709.7]
    parts = [
        np.array([*edges, *np.negative(edges), -17.7, -103.5, -720, -745]).astype(kind),
        rng.uniform(-12, 12, count).astype(kind),
        np.frombuffer(rng.bytes(count * kind.itemsize), kind),
    ]
    values = np.concatenate(parts)
    return values[np.isfinite(values) & (values != 0)]


def exact(values):
    return [mpf(value) for value in values.astype(np.float64).tolist()]


def rounded(value, dtype):
    """To nearest with ties to even, with subnormals, and overflowing to infinity."""
    digits, lowest, highest = FORMATS[dtype]
    if not value or mp.mag(value) < lowest - digits - 2:
        return 0.0
    if mp.mag(value) > highest + 3:
        return float(mp.sign(value)) * inf
    step = max(mp.frexp(value)[1] - 1, lowest) - digits + 1
    result = mp.ldexp(mp.nint(mp.ldexp(value, -step)), step)
    return float(mp.sign(value)) * inf if abs(result) >= 2 ** (highest + 1) else float(result)


def assert_near(ours, truths, ulps, slack=0.0):
    """Within `ulps` of float64, whatever the input's dtype."""
    truths = np.array([rounded(truth, "f64") for truth in truths])
    allowed = ulps * np.array([math.ulp(t) if math.isfinite(t) else 0 for t in truths]) + slack
    wrong = ~((ours == truths) | (np.abs(ours - truths) <= allowed))
    assert not wrong.any(), (np.flatnonzero(wrong), ours[wrong], truths[wrong])


def clipped(function):
    # Each is constant in float64 long before this, and mpmath is slow on huge arguments.
    return lambda x: function(max(min(x, 2000), -2000))


UNARY = {
    "exp": clipped(mp.exp),
    "log": mp.log,
    "sqrt": mp.sqrt,
    "tanh": clipped(mp.tanh),
    "sigmoid": clipped(lambda x: 1 / (1 + mp.exp(-mpf(x)))),
    "gelu": lambda x: x * clipped(mp.ncdf)(x),
}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", UNARY)
def test_unary(name, dtype):
    x = np.abs(sample(dtype)) if name in ("log", "sqrt") else sample(dtype)
    # What the contract's formulas lose: exp(-x) overflows, and 1 + erf cancels.
    slack = {"sigmoid": 2.0**-1023, "gelu": np.abs(x.astype(np.float64)) * 2.0**-52}
    assert_near(evaluate(name, x), map(UNARY[name], exact(x)), 3, slack.get(name, 0))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("name", "function"), [("add", mp.fadd), ("mul", mp.fmul)])
def test_arithmetic_is_rounded_once(name, function, dtype):
    a = sample(dtype)
    b = np.random.default_rng(1).permutation(a)
    truths = [function(p, q, exact=True) for p, q in zip(exact(a), exact(b), strict=True)]
    assert_near(evaluate(name, a, b), truths, 0)


@pytest.mark.parametrize("dtype", FLOATS)
def test_pow(dtype):
    x, rng = sample(dtype), np.random.default_rng(1)
    y = rng.uniform(-9, 9, x.size)
    y = np.where(x < 0, np.rint(y), y).astype(x.dtype)
    assert_near(evaluate("pow", x, y), map(mp.power, exact(x), exact(y)), 3)


def test_pow_scales_and_shifts_its_base():
    x, y = np.random.default_rng(0).uniform(0.5, 4, (2, 400)).astype(np.float32)
    truths = [(2.5 * p + 0.25) ** q for p, q in zip(exact(x), exact(y), strict=True)]
    assert_near(evaluate("pow", x, y, scale=2.5, shift=0.25), truths, 3)


@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(FLOATS, 2)))
def test_cast_is_rounded_once(source, target):
    # Ties of the target, and their neighbours, which a second rounding would turn into ties.
    digits, lowest, _ = FORMATS[target]
    ties = [1 + k * 2.0**-digits for k in (1, 3)] + [k * 2.0 ** (lowest - digits) for k in (1, 3)]
    near = np.outer([*ties, 65520], [1, 1 + 2.0**-40, 1 - 2.0**-40, 1 + 2.0**-22, 1 - 2.0**-22])
    x = np.concatenate([sample(source), near.ravel().astype(BY_NAME[source])])
    x = x[np.isfinite(x)]
    # The reference leaves the rounding to round_to, which the comparison calls.
    ours = round_to(evaluate("cast", x, to=BY_NAME[target]), BY_NAME[target]).astype(np.float64)
    np.testing.assert_array_equal(ours, [rounded(value, target) for value in exact(x)])


@pytest.mark.parametrize("dtype", ["f16", "f32"])
@pytest.mark.parametrize(("scale", "zero", "to"), [(0.5, 0, "i8"), (0.1, 101, "u8")])
def test_quantize(dtype, scale, zero, to):
    halves = (np.arange(-130, 160) + 0.5) * scale
    x = np.concatenate([sample(dtype), halves.astype(BY_NAME[dtype])])
    steps = [mp.nint(rounded(v / rounded(mpf(scale), "f32"), "f32")) for v in exact(x)]
    limits = np.iinfo(BY_NAME[to])
    truths = [int(max(min(step + zero, limits.max), limits.min)) for step in steps]
    ours = evaluate("quantize", x, scale=scale, zero_point=zero, to=BY_NAME[to])
    assert ours.tolist() == truths


SPECIAL = {
    "exp": [(nan, nan), (inf, inf), (-inf, 0.0), (0.0, 1), (-0.0, 1)],
    "log": [(nan, nan), (inf, inf), (-inf, nan), (0.0, -inf), (-0.0, -inf), (-1, nan), (1, 0.0)],
    "sqrt": [(nan, nan), (inf, inf), (-inf, nan), (0.0, 0.0), (-0.0, -0.0), (-1, nan)],
    "tanh": [(nan, nan), (inf, 1), (-inf, -1), (0.0, 0.0), (-0.0, -0.0)],
    "sigmoid": [(nan, nan), (inf, 1), (-inf, 0.0), (0.0, 0.5), (-0.0, 0.5)],
    "gelu": [(nan, nan), (inf, inf), (0.0, 0.0), (-0.0, -0.0)],
    "add": [(inf, -inf, nan), (inf, 1, inf), (nan, 1, nan), (-0.0, -0.0, -0.0), (1, -1, 0.0)],
    "mul": [(inf, 0.0, nan), (-inf, -2, inf), (nan, 0.0, nan), (-0.0, 2, -0.0), (-0.0, -2, 0.0)],
    "pow": [
        *[(nan, 0.0, 1), (inf, -0.0, 1), (1, nan, 1), (-1, inf, 1), (-1, -inf, 1)],
        *[(nan, 1, nan), (2, nan, nan), (-2, 0.5, nan), (0.0, -3, inf), (0.0, 0.5, 0.0)],
        *[(0.5, inf, 0.0), (0.5, -inf, inf), (-2, inf, inf), (-2, -inf, 0.0), (0.0, -inf, inf)],
        *[(-inf, 3, -inf), (-inf, 2, inf), (-inf, 0.5, inf), (-inf, inf, inf), (-inf, -3, -0.0)],
        *[(-inf, -2, 0.0), (-inf, -0.5, 0.0), (inf, -1, 0.0), (inf, 0.5, inf)],
    ],
}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", SPECIAL)
def test_special_values(name, dtype):
    # One row a call, since NumPy takes short cuts for an exponent of one element.
    for rows in [SPECIAL[name], *([row] for row in SPECIAL[name])]:
        *inputs, expected = np.array(rows, np.float64).T
        ours = evaluate(name, *(values.astype(BY_NAME[dtype]) for values in inputs))
        assert list(map(repr, ours.tolist())) == list(map(repr, expected.tolist())), rows
