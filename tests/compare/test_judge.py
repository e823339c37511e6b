import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from valfw.compare import diagnose
from valfw.compare.expected import Expected, ExpectedIntegers
from valfw.compare.judge import BLOCK, judge
from valfw.model.tolerance import Allowance
from valfw.report.messages import likeness_text, place_text

F32 = np.dtype(np.float32)


def wrong(got, values, dtype=F32, **fields):
    with np.errstate(all="ignore"):
        kind = Expected if np.dtype(dtype).kind == "f" else ExpectedIntegers
        mask = judge(np.array(got, dtype), kind(np.array(values), np.dtype(dtype), **fields)).wrong
    return [] if mask is None else np.flatnonzero(mask).tolist()


def slowly(got, right, rel, absolute):
    """The same rule in exact arithmetic."""
    if math.isnan(right) or math.isnan(got):
        return math.isnan(right) and math.isnan(got)
    if got == float(np.float32(right)):
        return True
    if math.isinf(got) or math.isinf(right):
        return False
    reach = Fraction(rel) * abs(Fraction(right)) + Fraction(absolute)
    return abs(Fraction(got) - Fraction(right)) <= reach


values = st.floats(-1e30, 1e30) | st.sampled_from([math.nan, math.inf, -math.inf, 0.0, 1e-44])


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(
    st.lists(
        st.tuples(values, st.sampled_from([0, 3e-7, -3e-4, 0.3, -2]), values, st.booleans()),
        min_size=1,
    ),
    st.sampled_from([0, 1e-6, 1e-3]),
    st.sampled_from([0, 1.1e-5]),
)
def test_against_an_exact_comparison(elements, rel, absolute):
    right = [value for value, *_ in elements]
    got = [
        float(np.float32(v * (1 + error) if near else other)) for v, error, other, near in elements
    ]
    slow = [
        i for i, pair in enumerate(zip(got, right, strict=True)) if not slowly(*pair, rel, absolute)
    ]
    assert wrong(got, right, allowance=Allowance(rel=rel, abs=absolute)) == slow


def test_every_block_is_compared():
    right = np.ones(2 * BLOCK + 3)
    got = right.copy()
    got[[0, BLOCK, -1]] = 1.001
    assert wrong(got, right, allowance=Allowance(rel=1e-6)) == [0, BLOCK, 2 * BLOCK + 2]


def test_the_sign_of_zero_counts_where_asked():
    assert wrong([0.0, -0.0], [-0.0, -0.0], signed_zero=True) == [0]
    assert wrong([0.0, -0.0], [-0.0, -0.0]) == []


def test_large_integers_are_exact_without_a_long_double(monkeypatch):
    monkeypatch.setattr(np, "longdouble", np.float64)  # as on Apple silicon
    assert wrong([2**62, 2**62 + 1], [2**62 + 1] * 2, np.int64) == [0]
    near = [2**62 + step for step in (-3, -2, 2, 3)]
    assert wrong(near, [2**62] * 4, np.int64, allowance=Allowance(abs=2.5)) == [0, 3]
    top = np.array([2**64 - 1] * 3, np.uint64)
    assert wrong([2**64 - 2, 2**64 - 3, 0], top, np.uint64, allowance=Allowance(ulp=1)) == [1, 2]


def test_mismatch_forgives_a_share_of_finite_elements_alone():
    tenth = Allowance(mismatch=0.1)
    assert wrong([2] + [1] * 9, [1.0] * 10, allowance=tenth) == []
    assert wrong([2, 2] + [1] * 8, [1.0] * 10, allowance=tenth) == [0, 1]
    assert wrong([np.nan] + [1] * 9, [1.0] * 10, allowance=tenth) == [0]


def marked(*index):
    mask = np.zeros((6, 8, 20), bool)
    mask[index] = True
    return mask


@pytest.mark.parametrize(
    ("mask", "words"),
    [
        (marked(..., slice(17, None)), "all are in the last 3 of the innermost axis"),
        (marked(2, 3, slice(15)), ""),
        (marked(slice(None), 3), "all are at index 3 of axis 1"),
        (marked(5, 7, slice(18, None)), "all are in the last 2 of the whole tensor"),
        (~marked(..., slice(1, -1), slice(1, -1)), "all are on the edge of the last two axes"),
        (marked(2, 3, 4), ""),
        (np.random.default_rng(0).random((6, 8, 20)) < 0.1, ""),
    ],
)
def test_diagnosis_by_place(mask, words):
    place = diagnose.by_place(mask)
    assert (f"all are {place_text(place)}" if place else "") == words


X = np.random.default_rng(0).uniform(1, 2, (6, 6)).astype(np.float32).astype(np.float64)
HOLES = np.where(np.eye(6) > 0, np.inf, X)


@pytest.mark.parametrize(
    ("got", "inputs", "words"),
    [
        (X.T, [], "the result is the expected one, transposed"),
        (X * 2, [], "each is 2 times the expected value"),
        (X + 40 * 2.0**-23, [], "all are close: at most 40 ULP off"),
        (X + 2.0**-12, [], "each is within 0.025%, and at most 2,048 ULP off"),
        (np.where(np.isinf(HOLES), 7, X), [HOLES], "only where an input is infinite"),
        (X[::-1], [X], ""),
    ],
)
def test_diagnosis_by_value(got, inputs, words):
    likeness = diagnose.by_value(got, X, got != X, F32, inputs)
    assert (likeness_text(likeness) if likeness else "") == words
