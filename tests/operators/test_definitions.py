"""What `@valfw.operator` can say of tensors, each tried with a kernel that gets it wrong."""

import itertools

import numpy as np
import pytest

import valfw

_numbers = itertools.count()


def define(reference, **options):
    name = f"defined_{next(_numbers)}"
    valfw.operator(name, **options)(reference)
    return name


def write(new, cache, slots):
    cache[slots] = new


def cache_write():
    return define(
        write,
        shapes={"new": "T D", "cache": "S D", "slots": "T"},
        values={"slots": valfw.indices(below="S", unique=True)},
        mutates=["cache"],
    )


@pytest.mark.parametrize("fill", ["uniform", "pairs", "sparse"])
def test_what_the_reference_leaves_alone_must_stay_bit_for_bit(attempt, fill):
    def rewriting(new, cache, slots):
        cache += 0
        cache[slots] = new

    row = {"T": 20, "S": 40, "D": 64, "dtype": "f16", "fill": fill}
    assert attempt(cache_write(), write, row).status == "passed"
    row["cache.fill"] = {"choice": [-0.0, 1]}
    assert "changes nothing" in attempt(cache_write(), rewriting, row).message


def test_adding_zero_is_a_write(attempt):
    def add(total, x):
        total += x

    row = {"shape": [8], "total.fill": {"values": [-0.0]}, "x.fill": "zeros"}
    assert attempt(define(add, mutates=["total"]), add, row).status == "passed"


def test_an_optional_input_may_be_absent(attempt):
    def biased(x, bias=None):
        return x if bias is None else x + bias

    name = define(biased, shapes={"x": "M N", "bias": "N"})
    for present, status in ((True, "passed"), (False, "failed")):
        row = {"M": 2, "N": 3, "bias.present": present}
        assert attempt(name, lambda x, bias: x + bias, row, returns=True).status == status


def test_offsets_have_empty_sequences_and_their_sums_a_derived_bound(attempt):
    def sums(x, offsets):
        padded = np.concatenate([x, np.zeros_like(x[:1])])
        return np.where(np.diff(offsets) > 0, np.add.reduceat(padded, offsets[:-1]), 0)

    def looping(x, offsets):
        return np.float32([x[start:end].sum() for start, end in itertools.pairwise(offsets)])

    def never_empty(x, offsets):
        return np.add.reduceat(np.append(x, np.float32(0)), offsets[:-1])

    shapes, values = {"x": "T", "offsets": "B+1"}, {"offsets": valfw.offsets(total="T")}
    name, rows = define(sums, shapes=shapes, values=values), [{"T": 900, "B": b} for b in (3, 4, 5)]
    records = [attempt(name, looping, row, returns=True) for row in rows]
    assert {(record.status, record.bound) for record in records} == {("passed", "derived")}
    assert "failed" in [attempt(name, never_empty, row, returns=True).status for row in rows]


def test_a_range_over_a_length_keeps_the_bound_derived(attempt):
    def prefix(x, length):
        return x[np.arange(length[0])].sum(keepdims=True)

    name = define(prefix, shapes={"x": "S", "length": "1"}, values={"length": (1, "S")})
    record = attempt(name, lambda x, n: x[: n[0]].sum(keepdims=True), {"S": 9}, returns=True)
    assert (record.status, record.bound) == ("passed", "derived")


def test_unspecified_elements_may_hold_anything_and_no_others(attempt):
    name = define(lambda x: 2 * x, unspecified=lambda x: np.arange(len(x)) < 1)
    for skipped, status in ((1, "passed"), (2, "failed")):

        def kernel(x, out, skipped=skipped):
            out[skipped:] = 2 * x[skipped:]

        assert attempt(name, kernel, {"shape": [9]}).status == status


def test_an_attribute_may_be_called_layout(attempt):
    def flipped(x, *, layout: str = "rows"):
        return x.T if layout == "columns" else x

    row = {"shape": [2, 3], "layout": "columns"}
    assert attempt(define(flipped), lambda x, layout: x.T, row, returns=True).status == "passed"
    assert attempt(define(flipped), lambda x, layout: x, row, returns=True).check == "shape"


def test_a_kernel_may_clobber_only_what_it_declares(attempt):
    def kernel(a, b, out):
        b += a
        out[...] = b

    assert attempt("add", kernel, {"shape": [5]}, clobbers=["b"]).status == "passed"
    assert attempt("add", kernel, {"shape": [5]}, clobbers=["a"]).check == "input"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"shapes": {"caches": "S D"}}, "did you mean 'cache'"),
        ({"shapes": {"new": "... ..."}}, "more than one run"),
        ({"shapes": {"new": "T D"}, "where": "T <= S"}, "unknown 'S'"),
        ({"values": {"slots": (3, 1)}}, "empty"),
        ({"values": {"slots": lambda rng: 0}}, "rng, dims, inputs"),
        ({"mutate": ["cache"]}, "did you mean 'mutates'"),
        ({"dtypes": {"new": ["f33"]}}, "f33"),
    ],
)
def test_a_mistake_is_explained_when_the_operator_is_defined(options, said):
    with pytest.raises(valfw.ValfwError, match=said):
        define(write, **options)


def test_the_generated_suite_of_a_gradient_has_no_integers(project):
    text = project.valfw("suite", "relu.grad").text
    assert "dtype: f16" in text
    assert "dtype: i8" not in text


def test_one_test_of_a_suite_runs_without_the_suite_of_its_gradients(project):
    done = project.report("valfw run softmax::Masks --backend numpy -k 24x9")
    assert done.returncode == 0, done.text
    assert {case["operator"] for case in done.cases} == {"softmax"}
