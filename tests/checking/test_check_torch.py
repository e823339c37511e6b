"""`valfw.check` and `valfw.assert_close` with PyTorch references, modules and gradients."""

import copy

import numpy as np
import pytest
import torch
from torch.nn import functional

import valfw
from valfw.errors import UsageError


def normal(*shape, dtype=torch.float32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


def failure(judge, *arguments, **options):
    with pytest.raises(AssertionError) as caught:
        judge(*arguments, **options)
    return str(caught.value)


def swiglu(gate, up):
    return functional.silu(gate) * up


def fused_swiglu(product_rule):
    class Fused(torch.autograd.Function):
        @staticmethod
        def forward(ctx, gate, up):
            ctx.save_for_backward(gate, up)
            return (gate.float() * gate.float().sigmoid() * up).to(gate.dtype)

        @staticmethod
        def backward(ctx, grad):
            gate, up = (tensor.float() for tensor in ctx.saved_tensors)
            slope = gate.sigmoid() * (1 + product_rule * gate * (1 - gate.sigmoid()))
            return grad * up * slope, grad * (gate * gate.sigmoid())

    return Fused


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_gradients_of_an_autograd_function(dtype):
    inputs = normal(4, 64, dtype=dtype), normal(64, 4, dtype=dtype).T
    valfw.check(fused_swiglu(1), swiglu, *inputs, grad=True, vary=["fill"])
    valfw.check(fused_swiglu(0), swiglu, *inputs, vary=[])
    message = failure(valfw.check, fused_swiglu(0), swiglu, *inputs, grad=True, shrink=False)
    assert "the gradients of" in message
    assert "of grad_gate" in message


def test_the_incoming_gradient_gets_memory_forms():
    def backward(grad_out, x):
        return 2 * grad_out

    def assuming_dense(grad_out, x):
        if 0 in grad_out.stride():
            grad_out = grad_out.as_strided(x.shape, x.contiguous().stride())
        return 2 * grad_out

    arguments = lambda x: x + x, lambda x: 2 * x, normal(3, 5)
    valfw.check(*arguments, grad=backward, vary=["memory"])
    message = failure(valfw.check, *arguments, grad=assuming_dense, vary=["memory"], shrink=False)
    assert "grad_out.memory=broadcast" in message


def test_only_examples_that_require_grad_have_their_gradients_checked():
    def kernel(gate, up):
        return swiglu(gate, up.detach())

    gate, up = normal(4, 8), normal(8, 4).T
    assert "grad_up" in failure(valfw.check, kernel, swiglu, gate, up, grad=True, vary=[])
    valfw.check(kernel, swiglu, gate.requires_grad_(), up, grad=True, vary=[])


def test_a_modules_fresh_parameters_do_not_hide_a_kernel_that_ignores_them():
    norm, x = torch.nn.LayerNorm(16), normal(4, 16)
    options = {"vary": ["fill"], "shrink": False, "finite_only": True}
    valfw.check(
        lambda x: functional.layer_norm(x, [16], norm.weight, norm.bias), norm, x, **options
    )
    valfw.check(lambda x, w, b: functional.layer_norm(x, [16], w, b), norm, x, **options)
    assert failure(valfw.check, lambda x: functional.layer_norm(x, [16]), norm, x, **options)
    assert (norm.weight == 1).all()


def test_a_module_is_checked_against_a_module_with_its_parameters_gradients():
    model = torch.nn.Sequential(torch.nn.Conv2d(2, 3, 3), torch.nn.GELU(), torch.nn.Linear(4, 5))
    twin, x = copy.deepcopy(model), normal(2, 2, 6, 6)
    valfw.check(twin, model, x, grad=True, vary=[])
    twin[0].bias.register_hook(lambda grad: grad / 2)
    assert "grad__0_bias" in failure(valfw.check, twin, model, x, grad=True, vary=[], shrink=False)


def test_dropout_is_refused():
    with pytest.raises(UsageError, match="eval"):
        valfw.check(torch.clone, torch.nn.Dropout(), normal(4, 4))


def test_a_torch_kernel_may_have_a_numpy_reference():
    options = {"framework": "numpy", "vary": []}
    valfw.check(torch.tanh, lambda x: np.tanh(x), normal(4, 4), **options)
    assert failure(valfw.check, torch.sin, lambda x: np.tanh(x), normal(4, 4), **options)


def test_a_reference_in_float32_may_leave_the_last_conversion_to_the_kernel():
    x = normal(4, 32, dtype=torch.bfloat16)
    valfw.check(torch.exp, lambda x: x.float().exp(), x, vary=[])
    assert "dtype" in failure(valfw.check, lambda x: x.double().exp(), torch.exp, x, vary=[])


def test_a_reference_that_cannot_be_traced_is_estimated_and_its_line_is_named(capsys):
    def reference(x):
        return x.exp() if x.abs().sum() > 0 else x

    valfw.check(torch.exp, reference, normal(4, 4), vary=[])
    said = capsys.readouterr().out
    assert "estimated" in said
    assert f"test_check_torch.py:{reference.__code__.co_firstlineno + 1}" in said
    assert failure(valfw.check, lambda x: 1.001 * x.exp(), reference, normal(4, 4), vary=[])


def test_a_softmax_may_give_zeros_for_a_row_that_is_masked_altogether():
    x = normal(3, 8)
    x[1] = -torch.inf
    safe = torch.softmax(x, -1).nan_to_num()
    valfw.assert_close(safe, lambda x: x.softmax(-1), x)
    assert failure(valfw.assert_close, safe, lambda x: x.softmax(-1), x, precision="strict")


def test_a_softmax_may_give_no_weight_to_a_masked_score_beside_a_nan():
    x = torch.tensor([[torch.nan, 1, -torch.inf]])
    skipping = torch.tensor([[torch.nan, torch.nan, 0]])
    valfw.assert_close(skipping, lambda x: x.softmax(-1), x)
    assert failure(valfw.assert_close, skipping.nan_to_num(), lambda x: x.softmax(-1), x)


def test_assert_close_needs_no_tolerance_where_a_fixed_one_is_wrong_both_ways():
    a, b = normal(16, 4096), normal(4096, 16)
    sequential = (a[:, :, None] * b).numpy().cumsum(1)[:, -1]
    valfw.assert_close(torch.from_numpy(sequential), torch.mm, a, b)
    assert failure(torch.testing.assert_close, torch.from_numpy(sequential), a @ b)

    small = 0.01 * a, 0.01 * b
    coarse = small[0].bfloat16().float() @ small[1]
    torch.testing.assert_close(coarse, small[0] @ small[1], rtol=1e-2, atol=1e-2)
    assert "matmul_inputs" in failure(valfw.assert_close, coarse, torch.mm, *small)


def test_assert_close_checks_shapes_and_gradients():
    inputs = normal(4, 8).requires_grad_(), normal(8, 4).T.requires_grad_()
    assert "shape" in failure(valfw.assert_close, swiglu(*inputs)[:1], swiglu, *inputs)
    valfw.assert_close(fused_swiglu(1).apply(*inputs), swiglu, *inputs, grad=True)
    wrong = fused_swiglu(0).apply(*inputs)
    assert "grad_gate" in failure(valfw.assert_close, wrong, swiglu, *inputs, grad=True)
    with pytest.raises(UsageError, match="require grad"):
        valfw.assert_close(wrong.detach(), swiglu, *inputs, grad=True)
