"""Shape patterns, and the sizes that they take from shapes."""

import pytest

from valfw.model.patterns import Pattern, Sizes


def sizes_of(**tensors):
    sizes = Sizes({})
    for name, (pattern, shape) in tensors.items():
        sizes.match(name, Pattern(pattern), shape)
    sizes.solve()
    return sizes


@pytest.mark.parametrize(
    ("pattern", "shape", "values"),
    [
        ("", (), {}),
        ("B N", (2, 7), {"B": 2, "N": 7}),
        ("B N", (0, 1), {"B": 0, "N": 1}),
        ("N N", (3, 3), {"N": 3}),
        ("N 4", (9, 4), {"N": 9}),
        ("... N", (2, 3, 7), {"...": (2, 3), "N": 7}),
        ("... N", (7,), {"...": (), "N": 7}),
        ("B *rest C", (2, 3, 4, 5), {"B": 2, "*rest": (3, 4), "C": 5}),
        ("B+1", (5,), {"B": 4}),
        ("B+1", (1,), {"B": 0}),
        ("T 2*D", (3, 14), {"T": 3, "D": 7}),
        ("H H*D", (3, 12), {"H": 3, "D": 4}),
        ("N (ceil(N / 4) if N else 1) C", (9, 3, 2), {"N": 9, "C": 2}),
    ],
)
def test_a_shape_gives_sizes_that_give_the_shape_back(pattern, shape, values):
    sizes = sizes_of(x=(pattern, shape))
    assert (sizes.values, sizes.conflict) == (values, "")
    assert Pattern(pattern).shape(values) == shape


@pytest.mark.parametrize(
    ("pattern", "shape", "conflict"),
    [
        ("B N", (7,), "x has the shape (7,), which does not fit 'B N'"),
        ("B N", (1, 2, 7), "x has the shape (1, 2, 7), which does not fit 'B N'"),
        ("... M N", (7,), "x has the shape (7,), which does not fit '... M N'"),
        ("N N", (3, 4), "N is 3 in x, but 4 in x"),
        ("N 4", (9, 5), "x has 5 for 4, which is 4"),
        ("2*D", (7,), "x has 7 for 2*D"),
        ("B+1", (0,), "x has 0 for B+1"),
    ],
)
def test_a_shape_that_does_not_fit_is_named(pattern, shape, conflict):
    assert sizes_of(x=(pattern, shape)).conflict.startswith(conflict)


def test_a_dimension_that_disagrees_names_both_tensors():
    sizes = sizes_of(a=("M K", (2, 3)), b=("K N", (4, 5)))
    assert sizes.conflict == "K is 3 in a, but 4 in b"


def test_an_expression_is_checked_against_a_later_tensor():
    assert sizes_of(starts=("B+1", (4,)), x=("B D", (3, 8))).conflict == ""
    sizes = sizes_of(starts=("B+1", (3,)), x=("B D", (3, 8)))
    assert sizes.conflict == "starts has 3 for B+1, which is 4"


def test_an_ellipsis_may_differ_between_tensors_but_a_named_run_may_not():
    dots = sizes_of(a=("... N", (2, 7)), b=("... N", (3, 7)))
    assert (dots.conflict, dots.ambiguous) == ("", True)
    named = sizes_of(a=("*batch N", (2, 7)), b=("*batch N", (3, 7)))
    assert named.conflict == "*batch is (2,) in a, but (3,) in b"


@pytest.mark.parametrize(
    ("a", "b", "both"),
    [((3, 1), (5,), (3, 5)), ((), (2, 4), (2, 4)), ((1,), (0,), (0,)), ((3,), (4,), None)],
)
def test_runs_that_broadcast_follow_numpy(a, b, both):
    sizes = sizes_of(a=("*#s", a), b=("*#s", b))
    assert (None if sizes.conflict else sizes.values["*s"]) == both


def test_only_the_marked_axis_may_be_1():
    assert sizes_of(mask=("#B N", (1, 7)), x=("B N", (4, 7))).values == {"B": 4, "N": 7}
    assert sizes_of(mask=("#B N", (4, 7)), x=("B N", (1, 7))).conflict


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("B, N", "parted by spaces"),
        ("... N ...", "more than one run"),
        ("B+", "is no dimension"),
        (("B", "N"), "a shape is text"),
    ],
)
def test_a_bad_pattern_says_why(text, words):
    with pytest.raises(ValueError, match=words):
        Pattern(text)
