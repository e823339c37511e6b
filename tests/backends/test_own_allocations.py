"""Tensors that a torch kernel allocates itself are guarded and poisoned."""

import ctypes

import pytest
import torch

import valfw

X = torch.linspace(-1, 1, 15).reshape(3, 5)


def store(tensor, index):
    """As a kernel without a mask does."""
    ctypes.c_float.from_address(tensor.data_ptr() + 4 * index).value = 0.25


@torch.library.custom_op("valfw_tests::negated", mutates_args=())
def negated(x: torch.Tensor, stray: int) -> torch.Tensor:
    out = torch.empty_like(x).copy_(-x)
    if stray:
        store(out, stray)
    return out


def check(kernel):
    valfw.check(kernel, torch.neg, X, vary=[], shrink=False)


@pytest.mark.parametrize(
    "allocate", [torch.empty_like, torch.zeros_like, torch.clone, lambda x: x.new_empty(x.shape)]
)
@pytest.mark.parametrize(("index", "said"), [(15, "1 past its end"), (-1, "1 before")])
def test_a_stray_write_is_caught(allocate, index, said):
    def kernel(x):
        out = allocate(x).copy_(-x)
        store(out, index)
        return out

    check(lambda x: allocate(x).copy_(-x))
    with pytest.raises(AssertionError, match=f"outside the 3x5 tensor that it made.*{said}"):
        check(kernel)


def test_a_stray_write_inside_a_custom_operator_is_caught():
    check(lambda x: negated(x, 0))
    with pytest.raises(AssertionError, match="guard"):
        check(lambda x: negated(x, 16))


def test_a_stray_write_beside_scratch_that_was_freed_long_ago_is_caught():
    def kernel(x):
        store(torch.empty(4), 4)
        for _ in range(100):
            torch.empty(4)
        return -x

    with pytest.raises(AssertionError, match="outside the 4 tensor"):
        check(kernel)


def test_what_empty_holds_is_not_zero():
    with pytest.raises(AssertionError, match="nan"):
        check(lambda x: torch.empty_like(x).sub_(x))
    check(lambda x: torch.zeros_like(x).sub_(x))


def test_an_unwritten_element_is_named_so():
    def kernel(x):
        out = torch.empty_like(x)
        out[:, :4] = -x[:, :4]
        return out

    with pytest.raises(AssertionError, match="3 of 15 elements are unwritten"):
        check(kernel)


@pytest.mark.filterwarnings("ignore:An output with one or more elements was resized")
@pytest.mark.parametrize(
    "kernel",
    [
        lambda x: torch.empty(2).resize_(x.shape).copy_(-x),
        lambda x: torch.neg(x, out=torch.empty(0)),
        lambda x: torch.neg(x, out=torch.empty(2)),
    ],
)
def test_a_guarded_tensor_can_still_grow(kernel):
    check(kernel)


def test_a_kernel_may_construct_a_subclass_of_tensor(attempt):
    class Marked(torch.Tensor):
        pass

    def kernel(x):
        Marked(3)
        return -x

    backend = valfw.TorchBackend("mine", device="cpu")
    assert attempt("neg", kernel, {"shape": [9]}, backend=backend, returns=True).status == "passed"
