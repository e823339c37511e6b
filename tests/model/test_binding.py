"""Rows read against an operator's signature."""

import pytest

from valfw import offsets
from valfw.errors import BadRow
from valfw.model.binding import Binding
from valfw.model.resizing import Axis, resized
from valfw.operators.definition import define
from valfw.operators.parameters import read_parameters


def signature(reference, **options):
    parameters = read_parameters(reference, options.get("shapes", ()))
    return define("mine", reference, parameters, options).signature


LINEAR = signature(
    lambda x, w, bias=None: x @ w,
    shapes={"x": "... K", "w": "K N", "bias": "N", "out": "... N"},
    where="K <= 64",
)
GATED = signature(
    lambda x, starts: x,
    shapes={"x": "B 2*D", "starts": "B+1", "out": "B D"},
    sizes={"D": 8},
    dtypes={"starts": ["i32", "i64"]},
)


def test_dimensions_give_every_shape():
    binding = Binding(GATED, {"B": 3, "D": 5})
    assert binding.shapes == {"x": (3, 10), "starts": (4,)}
    assert binding.output_shape("out") == (3, 5)


def test_a_default_size_gives_way_to_a_shape_that_only_implies_it():
    ragged = signature(
        lambda starts, ends: starts,
        shapes={"starts": "B+1", "ends": "B+1"},
        sizes={"B": 3},
        values=dict.fromkeys(["starts", "ends"], offsets(total=9)),
    )
    binding = Binding(ragged, {"starts.shape": [6]})
    assert binding.shapes["ends"] == (6,)
    assert binding.refusal() is None


def test_one_shape_gives_the_dimensions_and_the_other_shapes():
    binding = Binding(GATED, {"shape": [3, 10]})
    assert binding.dimensions == {"B": 3, "D": 5}
    assert binding.shapes["starts"] == (4,)


def test_a_dimension_that_is_left_out_has_its_default_size():
    assert Binding(GATED, {"B": 2}).shapes["x"] == (2, 16)


def test_a_dimension_without_a_default_must_be_given():
    with pytest.raises(BadRow, match=r"lacks the column 'B' or 'x\.shape'"):
        Binding(GATED, {"D": 2}).shapes  # noqa: B018


def test_leading_axes_reach_the_output():
    binding = Binding(LINEAR, {"x.shape": [2, 3, 4], "N": 5})
    assert binding.shapes == {"x": (2, 3, 4), "w": (4, 5), "bias": (5,)}
    assert binding.output_shape("out") == (2, 3, 5)
    assert binding.refusal() is None


def test_shapes_that_disagree_are_refused():
    refusal = Binding(LINEAR, {"x.shape": [2, 4], "w.shape": [3, 5]}).refusal()
    assert "K is 4 in x, but 3 in w" in str(refusal)


def test_where_is_a_rule():
    assert Binding(LINEAR, {"K": 64, "N": 1}).refusal() is None
    assert "K <= 64" in str(Binding(LINEAR, {"K": 65, "N": 1}).refusal())


def test_an_optional_input_is_there_unless_the_row_leaves_it_out():
    row = {"K": 2, "N": 3}
    assert Binding(LINEAR, row).inputs == ["x", "w", "bias"]
    without = Binding(LINEAR, row | {"bias.present": False})
    assert list(without.shapes) == without.inputs == ["x", "w"]
    assert without.names["bias.present"] is False


def test_a_condition_on_an_absent_input_holds():
    scaled = signature(lambda x, scale=None: x, shapes={"scale": "N"}, where="scale.size > 4")
    row = {"x.shape": [3], "N": 3}
    assert Binding(scaled, row).refusal()
    assert Binding(scaled, row | {"scale.present": False}).refusal() is None


def test_the_shared_dtype_passes_over_a_tensor_that_cannot_have_it():
    binding = Binding(GATED, {"B": 1, "dtype": "f16"})
    assert (binding.dtype("x"), binding.dtype("starts")) == ("f16", "i32")
    assert Binding(GATED, {"B": 1, "starts.dtype": "i64"}).dtype("starts") == "i64"


def test_an_attribute_may_be_a_dimension():
    top = signature(lambda x, *, k=2: x[:k], shapes={"x": "N", "out": "k"})
    assert Binding(top, {"N": 9}).output_shape("out") == (2,)
    assert Binding(top, {"N": 9, "k": 5}).output_shape("out") == (5,)


def test_resizing_a_dimension_keeps_the_tensors_in_step():
    binding = Binding(GATED, {"x.shape": [3, 10], "starts.shape": [4]})
    row = resized(binding, {Axis("B"): 6, Axis("D"): 2})
    assert row == {"x.shape": [6, 4], "starts.shape": [7]}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"shapes": {"weigth": "N"}}, "unknown name 'weigth'; did you mean 'weight'"),
        ({"shapes": {"x": "N"}, "sizes": {"M": 4}}, "unknown name 'M'"),
        ({"shapes": {"x": "N"}, "where": "M > 1"}, "reads the unknown 'M'"),
        ({"shapes": {"x": "dtype"}}, "cannot be named 'dtype'"),
    ],
)
def test_an_unknown_name_is_refused_when_the_operator_is_defined(options, words):
    with pytest.raises(ValueError, match=words):
        signature(lambda x, weight: x, **options)
