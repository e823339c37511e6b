"""The shrinker, on kernels that run in this process."""

from unittest import mock

import numpy as np
import pytest

import valfw
from valfw.engine.executor import InProcess
from valfw.engine.shrink import Need, Shrinker
from valfw.model.case import Case
from valfw.operators import registry
from valfw.settings import Settings


@pytest.fixture
def shrinker(tmp_path):
    """Makes one for a function that fails on a row."""

    def make(operator, function, row, **options):
        backend = valfw.Backend("mine")
        backend.function(operator, **options)(function)
        settings = Settings(tmp_path, tmp_path, backends=("mine",), make_backend=lambda: backend)
        executor, case = InProcess(settings), Case("T[row]", operator, "mine", "run", row)
        outcome = executor.run(case)
        assert outcome.status == "failed"
        return Shrinker(executor, executor.catalog(), case, outcome)

    with mock.patch.dict(registry._project, clear=True):
        yield make


def exp_wrong_if(condition):
    return lambda x: -np.exp(x) if condition(x) else np.exp(x)


@pytest.mark.parametrize(
    ("condition", "smallest"),
    [
        (lambda x: True, [1]),
        (lambda x: x.shape[-1] > 16, [17]),
        (lambda x: x.shape[-1] > 20, [21]),
        (lambda x: x.ndim > 1 and x.shape[-2] > 4, [5, 1]),
    ],
)
def test_the_smallest_shape_is_found(shrinker, condition, smallest):
    row = {"shape": [3, 7, 100], "fill": "negative", "memory": "padded", "note": "large"}
    assert shrinker("exp", exp_wrong_if(condition), row).shrink() == {"shape": smallest}


def test_a_column_that_matters_is_kept_and_named(shrinker):
    row = {"shape": [5, 9], "memory": "stepped", "fill": "negative"}
    strided = shrinker("exp", exp_wrong_if(lambda x: not x.flags.c_contiguous), row)
    assert strided.shrink() == {"shape": [2], "memory": "stepped"}
    assert strided.needs() == [Need("memory", "stepped", "contiguous")]


def test_a_smaller_case_that_fails_another_check_is_not_taken(shrinker):
    def kernel(x):
        if x.size < 9:
            raise RuntimeError("too short")
        return -np.exp(x)

    assert shrinker("exp", kernel, {"shape": [100]}).shrink() == {"shape": [9]}


def test_a_smaller_case_that_raises_something_else_is_not_taken(shrinker):
    def kernel(x):
        if x.size < 9:
            raise IndexError("too short")
        raise MemoryError("too long")

    assert shrinker("exp", kernel, {"shape": [100]}).shrink() == {"shape": [9]}


def test_pinned_values_are_kept(shrinker):
    fill = {"uniform": [5, 6]}
    row = {"shape": [4, 50], "fill": fill}
    assert shrinker("exp", np.sin, row).shrink() == {"shape": [1], "fill": fill}


def test_a_fault_at_one_value_is_pinned_to_it(shrinker):
    def kernel(x):
        return np.where(x == 3, 0, np.exp(x))

    row = {"shape": [5], "fill": {"values": [0, 1, 2, 3, 4]}}
    small = shrinker("exp", kernel, row).shrink()
    assert small == {"shape": [1], "x.fill": {"values": [3]}}


def test_each_named_dimension_shrinks_by_itself(shrinker):
    valfw.operator("product", shapes={"a": "M K", "b": "K N"})(lambda a, b: a @ b)

    def kernel(a, b):
        return a[:, :8] @ b[:8]

    by_name = shrinker("product", kernel, {"M": 20, "K": 20, "N": 20})
    assert by_name.shrink() == {"M": 1, "K": 9, "N": 1}
    by_shape = shrinker("product", kernel, {"a.shape": [20, 20], "b.shape": [20, 20]})
    assert by_shape.shrink() == {"a.shape": [1, 9], "b.shape": [9, 1]}


@pytest.mark.parametrize("owner", ["operator", "kernel"])
def test_no_row_outside_where_is_tried(shrinker, owner):
    where = {owner: {"where": "N % 4 == 0 and N > 4"}}
    valfw.operator("twice", shapes={"x": "N"}, **where.get("operator", {}))(lambda x: 2 * x)
    seen = set()

    def kernel(x):
        seen.add(x.size)
        return x

    assert shrinker("twice", kernel, {"N": 64}, **where.get("kernel", {})).shrink() == {"N": 8}
    assert seen == {64, 8}


def test_indices_stay_inside_a_table_that_shrinks(shrinker):
    shapes, values = {"table": "V", "index": "N"}, {"index": valfw.indices(below="V")}
    valfw.operator("lookup", shapes=shapes, values=values)(lambda table, index: table[index])
    inside = []

    def kernel(table, index):
        inside.append(((index >= 0) & (index < len(table))).all())
        return table[index] + (len(table) > 2)

    assert shrinker("lookup", kernel, {"V": 50, "N": 30}).shrink() == {"V": 3, "N": 1}
    assert all(inside)


def test_attributes_and_optional_inputs_go_back_to_plain(shrinker):
    @valfw.operator("shifted", shapes={"x": "N", "bias": "N"})
    def reference(x, bias=None, *, by: int = 0, negate: bool = False):
        return (-x if negate else x) + by + (0 if bias is None else bias)

    def kernel(x, bias, *, by, negate):
        return reference(x, bias, by=min(by, 4), negate=negate)

    row = {"N": 9, "by": 100, "negate": True, "bias.present": False}
    assert shrinker("shifted", kernel, row).shrink() == {"N": 1, "by": 5}
