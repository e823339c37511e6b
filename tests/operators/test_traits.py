"""What an operator declares of itself is true, wherever a false claim would loosen a check."""

from dataclasses import replace

import numpy as np
import pytest

import valfw
from valfw.bounds.precision import Precision
from valfw.compare.reference_result import ReferenceResult
from valfw.errors import BadRow
from valfw.generation.space import Space
from valfw.generation.start import start_rows
from valfw.harness.data import data_for
from valfw.harness.description import Description
from valfw.operators.registry import all_operators
from valfw.tensors.dtypes import BY_NAME
from valfw.worker import effort

BUILTIN = [o for o in all_operators().values() if o.signature.builtin and not o.forward]


def those(holds):
    operators = [operator for operator in BUILTIN if holds(operator)]
    return pytest.mark.parametrize("operator", operators, ids=lambda operator: operator.name)


def ordinary(operator, **columns):
    space = Space(operator.signature, measure=lambda row: effort.of(Description(operator, row)))
    row = start_rows(space, {})[0] | columns
    return data_for(Description(operator, row), seed=0).first


@those(lambda operator: operator.signature.elementwise)
def test_each_result_follows_from_its_own_inputs(operator):
    whole = ordinary(operator)
    shape = whole.results["out"].shape
    for place in np.ndindex(shape):
        alone = {name: np.broadcast_to(x, shape)[place][None] for name, x in whole.inputs.items()}
        result = operator.evaluate(alone, whole.attributes)["out"]
        np.testing.assert_allclose(result[0], whole.results["out"][place], rtol=1e-14)


@those(lambda operator: operator.unspecified)
@pytest.mark.parametrize("fill", ["uniform", "negative", "large_mean", "integers"])
def test_ordinary_values_leave_nothing_unspecified(operator, fill):
    case = ordinary(operator, fill=fill)
    masks = operator.for_each_result(operator.unspecified, case.inputs, case.attributes)
    assert not any(np.any(mask) for mask in masks.values())


@those(lambda operator: operator.ulp)
@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_a_floor_in_ulp_lies_inside_the_derived_bound(operator, dtype):
    """For these dtypes it is a shortcut. gelu's is the one that the manual gives."""
    case, stored = ordinary(operator, dtype=dtype), BY_NAME[dtype]
    everywhere = np.arange(case.results["out"].size)

    def limits(declared):
        result = ReferenceResult(declared, case.inputs, case.attributes)
        return result.expected("out", stored, "auto", Precision.of([stored])).limits(everywhere)

    same = np.array_equal(limits(operator), limits(replace(operator, ulp={})))
    assert same or operator.name == "gelu"


@those(lambda operator: operator.ulp)
def test_a_floor_in_16_bits_is_what_the_manual_says(operator):
    most = 4 if operator.name == "pow" else 2
    assert max(operator.ulp.get(dtype, 0) for dtype in ("f16", "bf16")) <= most


@those(lambda operator: operator.wraps)
def test_integers_wrap_and_do_nothing_else(operator):
    lead = operator.signature.specs[operator.signature.lead]
    dtype = "i8" if lead.admits("i8") else "i32"
    case = ordinary(operator, dtype=dtype, fill="limits")
    wide = {n: x.astype(np.int64) if x.dtype.kind == "i" else x for n, x in case.inputs.items()}
    result = case.results["out"]
    assert np.array_equal(
        operator.evaluate(wide, case.attributes)["out"].astype(result.dtype), result
    )


@pytest.mark.parametrize("reference", [np.cumsum, lambda x: x - x.max(), lambda x: x[::-1]])
def test_a_users_false_claim_to_be_elementwise_blames_no_kernel(attempt, reference):
    valfw.operator("claims_to_be", elementwise=True)(lambda x: reference(x))
    with pytest.raises(BadRow, match="elementwise=True, but out depends on"):
        attempt("claims_to_be", lambda x: reference(x), {"shape": [1 << 16]}, returns=True)
