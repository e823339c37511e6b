"""`valfw.check` on NumPy kernels."""

import os
import threading

import numpy as np
import pytest

import valfw
from valfw.errors import UsageError

X = np.random.default_rng(0).normal(size=(8, 32)).astype("f4")
WEIGHT = np.random.default_rng(1).normal(size=32).astype("f4")

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def reference(x, weight, *, epsilon=1e-6):
    return x / np.sqrt(np.mean(x * x, -1, keepdims=True) + epsilon) * weight


def rms_norm(x, weight, *, epsilon=1e-6):
    squares = np.einsum("...i,...i", x, x)[..., None]
    return x * (1 / np.sqrt(squares / np.float32(x.shape[-1]) + np.float32(epsilon))) * weight


def failure(*arguments, **options):
    with pytest.raises(AssertionError) as caught:
        valfw.check(*arguments, **options)
    return str(caught.value)


def test_a_right_kernel_passes_many_cases():
    checked = valfw.check(rms_norm, reference, X, WEIGHT)
    assert checked.passed > 60
    assert checked.refused == 0


def test_a_lost_tail_is_found_from_an_example_that_has_none_and_is_shrunk():
    def kernel(x, weight):
        out = rms_norm(x, weight)
        out[..., x.shape[-1] // 8 * 8 :] = 0
        return out

    assert valfw.check(kernel, reference, X, WEIGHT, vary=[]).passed == 1
    assert "smallest failing case: x.shape=1x1 weight.shape=1" in failure(
        kernel, reference, X, WEIGHT
    )


def test_ignored_strides_are_found():
    def kernel(x, weight):
        dense = np.lib.stride_tricks.as_strided(weight, strides=(weight.itemsize,))
        return rms_norm(x, dense if weight.strides[0] > 0 else weight)

    assert "weight.memory=stepped" in failure(kernel, reference, X, WEIGHT)
    valfw.check(kernel, reference, X, WEIGHT, vary=["fill", "shape"])
    valfw.check(kernel, reference, X, WEIGHT, memory={"weight": ["contiguous"]})


def test_a_misplaced_epsilon_needs_other_values():
    def kernel(x, weight):
        return x / np.sqrt(np.maximum(np.mean(x * x, -1, keepdims=True), 1e-6)) * weight

    valfw.check(kernel, reference, 100 * X, WEIGHT, vary=["memory"])
    assert "are wrong" in failure(kernel, reference, 100 * X, WEIGHT)


def test_the_examples_own_strides_are_tried():
    def kernel(x):
        return x.ravel("K").reshape(x.shape)

    valfw.check(kernel, lambda x: x, X, vary=[])
    assert "on the example" in failure(kernel, lambda x: x, X.T, vary=[])


def test_a_kernel_cannot_change_the_callers_arrays():
    x = X.copy()
    assert "changed" in failure(lambda x: np.negative(x, out=x), np.negative, x)
    assert np.array_equal(x, X)
    valfw.check(lambda x: np.negative(x, out=x), lambda x: -x, x, clobbers=["x"])


def test_attributes_reach_both_sides():
    options = {"attributes": {"epsilon": 0.5}, "vary": []}
    valfw.check(rms_norm, reference, X, WEIGHT, **options)
    assert failure(lambda x, weight, epsilon: rms_norm(x, weight), reference, X, WEIGHT, **options)


def test_a_builtin_operator_is_named():
    def kernel(x, *, axis):
        return np.exp(x) / np.exp(x).sum(axis, keepdims=True)

    assert "expected" in failure(kernel, "softmax", X, attributes={"axis": 0})
    valfw.check(kernel, "softmax", X, attributes={"axis": 0}, domain={"x": (-20, 20)})


def test_refusals_are_counted_and_shown_and_round_sizes_are_tried_instead(capsys):
    fills = set()

    def kernel(x, weight):
        if x.shape[-1] % 8:
            raise ValueError("whole vectors only")
        fills.add(bool(np.isnan(x).any()))
        return rms_norm(x, weight)

    checked = valfw.check(kernel, reference, X, WEIGHT)
    assert 0 < checked.refused < checked.passed / 4
    assert fills == {False, True}
    assert "ValueError: whole vectors only" in capsys.readouterr().out
    assert valfw.check(kernel, reference, X, WEIGHT, where="x.shape[-1] % 8 == 0").refused == 0


def test_raising_on_the_example_is_a_failure():
    assert "ZeroDivisionError" in failure(lambda x: 1 // 0, np.exp, X)


def test_integers_keep_their_values_unless_they_are_described():
    ids, seen = np.array([3, 1, 4]), set()

    def kernel(table, ids):
        seen.update(ids.tolist())
        return table[np.maximum(ids, 1)]

    valfw.check(kernel, lambda table, ids: table[ids], X, ids)
    assert seen == {1, 3, 4}
    described = {
        "shapes": {"table": "V D", "ids": "T"},
        "values": {"ids": valfw.indices(below="V")},
    }
    assert failure(kernel, lambda table, ids: table[ids], X, ids, **described)


def test_an_updated_input_is_judged():
    def update(total, x):
        total += x

    valfw.check(update, update, X, X + 1, mutates=["total"], vary=["fill"])
    assert "of total" in failure(lambda total, x: None, update, X, X + 1, mutates=["total"])


def test_further_dtypes_are_tried():
    def kernel(x):
        return np.exp(x.astype("f4")).astype(x.dtype)

    valfw.check(kernel, lambda x: np.exp(x), X)
    assert "dtype=f64" in failure(kernel, lambda x: np.exp(x), X, dtypes=["f64"])


def test_a_seed_chooses_the_values():
    def values_at(seed):
        seen = []
        valfw.check(lambda x: seen.append(x.tobytes()) or -x, np.negative, X, seed=seed)
        return seen

    assert values_at(1) == values_at(1) != values_at(2)


def test_a_crash_in_isolation_is_a_failure_of_a_closure():
    limit = 64
    message = failure(
        lambda x: os.abort() if x.shape[-1] > limit else -x, np.negative, X, isolate=True
    )
    assert "SIGABRT" in message
    assert "x.shape=1x65" in message


def test_a_reference_that_is_defined_again_is_the_one_that_counts():
    cell = {"np": np, "valfw": valfw, "x": X}
    for formula in ("x + 1", "x + 2"):
        code = f"""
@valfw.operator("edited_in_a_notebook")
def edited(x):
    return {formula}
valfw.check(lambda x: {formula}, "edited_in_a_notebook", x, vary=[])
"""
        exec(compile(code, f"<cell {formula}>", "exec"), cell)
    assert failure(lambda x: x + 1, cell["edited"], X, vary=[])


def test_an_estimated_bound_and_a_weak_example_are_mentioned(capsys):
    valfw.check(np.exp, lambda x: np.exp(np.asarray(x)), X, vary=[])
    assert "estimated, not derived" in capsys.readouterr().out
    valfw.check(np.exp, lambda x: np.exp(x), 0 * X, vary=[])
    assert "proves little" in capsys.readouterr().out


LOCK = threading.Lock()


@pytest.mark.parametrize(
    ("arguments", "options", "said"),
    [
        ((X, np.exp, X), {}, "use assert_close"),
        ((np.exp, X, X), {}, "not its result"),
        ((np.exp, np.exp), {}, "at least one example"),
        ((np.exp, "expp", X), {}, "did you mean 'exp'"),
        ((np.exp, np.exp, X), {"presicion": "fast"}, "did you mean 'precision'"),
        ((np.exp, np.exp, X), {"vary": ["size"]}, "kind of variation"),
        ((np.exp, np.exp, X.astype(complex)), {}, "dtype"),
        ((np.exp, np.exp, X), {"grad": True}, "need a PyTorch reference"),
        ((rms_norm, reference, X, WEIGHT[:5]), {}, "the example cannot run.*broadcast"),
        ((rms_norm, reference, X, WEIGHT), {"shapes": {"x": "N N"}}, "N"),
        ((rms_norm, reference, X, WEIGHT), {"shapes": {"y": "N"}}, "unknown name 'y'"),
        ((rms_norm, reference, X, WEIGHT), {"where": "x.ndim == 3"}, "x.ndim == 3"),
        ((lambda x, lock=LOCK: x, np.exp, X), {"isolate": True}, "to a worker"),
    ],
)
def test_bad_input_is_explained(arguments, options, said):
    with pytest.raises(UsageError, match=said):
        valfw.check(*arguments, **options)
