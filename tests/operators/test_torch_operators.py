"""Operators with PyTorch references: the bounds that are derived, and gradients in suites."""

import pytest
import torch
from torch import nn
from torch.nn import functional

import valfw

IMAGE, TOKENS = (2, 4, 6, 6), (2, 5, 8)
INDEX = torch.tensor([[0, 3, 3, 1, 7]] * 2)


def in_place(x):
    y = x.clone()
    y[:, 0] += y[:, 1]
    return y.mul_(0.3).tanh_()


REFERENCES = {
    "conv": (lambda: nn.Conv2d(4, 6, 3, padding=1, groups=2), IMAGE),
    "transposed conv": (lambda: nn.ConvTranspose2d(4, 3, 3, stride=2), IMAGE),
    "batch norm": (lambda: nn.BatchNorm2d(4), IMAGE),
    "batch norm in eval mode": (lambda: nn.BatchNorm2d(4).eval(), IMAGE),
    "group norm": (lambda: nn.GroupNorm(2, 4), IMAGE),
    "pools": (lambda: nn.Sequential(nn.MaxPool2d(2), nn.AvgPool2d(2, 1)), IMAGE),
    "upsample": (lambda: nn.Upsample(scale_factor=2, mode="bilinear"), IMAGE),
    "nearest": (lambda: nn.Upsample(scale_factor=2), IMAGE),
    "transformer": (lambda: nn.TransformerEncoderLayer(8, 2, 16, 0, batch_first=True), TOKENS),
    "attention": (lambda: lambda x: functional.scaled_dot_product_attention(x, x, x), TOKENS),
    "loss": (lambda: lambda x: functional.cross_entropy(x.mT, INDEX, reduction="none"), TOKENS),
    "scan": (lambda: lambda x: x.cumsum(-1).logsumexp(1), TOKENS),
    "einsum": (lambda: lambda x: torch.einsum("bik,bjk->bij", x, functional.mish(x)), TOKENS),
    "in place": (lambda: in_place, TOKENS),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_eager_torch_passes_a_derived_bound_that_a_small_error_breaks(name, capsys):
    torch.manual_seed(0)
    make, shape = REFERENCES[name]
    reference, x = make(), torch.randn(shape)
    valfw.check(lambda x: reference(x), reference, x, grad=True, vary=[])
    assert "estimated" not in capsys.readouterr().out
    with pytest.raises(AssertionError):
        valfw.check(lambda x: reference(x) * 1.002, reference, x, vary=[], shrink=False)


def test_a_batch_norm_in_eval_mode_may_fold_its_mean_into_a_shift():
    torch.manual_seed(0)
    norm, x = nn.BatchNorm1d(40).eval(), 3 + 0.01 * torch.randn(60, 40)
    norm.running_mean.fill_(3)
    scale = (norm.running_var + norm.eps).rsqrt()
    valfw.assert_close(x * scale - 3 * scale, norm, x)
    valfw.assert_close((x - 3) * scale, norm, x)
    with pytest.raises(AssertionError):
        valfw.assert_close((x - 3.0001) * scale, norm, x)


KERNELS = """
import valfw

@valfw.operator("scaled", framework="torch", shapes={"x": "M N", "weight": "N"})
def scaled(x, weight, *, shift: float = 0.5):
    return (x + shift) * weight

by_autograd, separate = valfw.TorchBackend("by_autograd"), valfw.TorchBackend("separate")

@by_autograd.function("scaled", grad=True)
def forward(x, weight, *, shift):
    return (x + shift) * (weight.detach() + 0 * weight)

@separate.kernel("scaled.grad")
def backward(grad_out, x, weight, grad_x, grad_weight, *, shift):
    grad_x.copy_(grad_out * weight)
    grad_weight.copy_((grad_out * (x + shift))[:16].sum(0))
"""


def test_a_suite_checks_gradients_by_autograd_and_by_a_backward_kernel(project):
    project.write("kernels.py", KERNELS)
    tests = "{T: {dataset: {M: [3, 17], N: 5}}}"
    project.write("s.yaml", f"{{operator: scaled, grad: true, tests: {tests}}}")
    done = project.report("valfw run s.yaml --backend kernels.py --no-shrink")
    assert done.returncode == 1, done.text
    endings = {(c["backend"], c["operator"], c["params"]["M"]): c["status"] for c in done.cases}
    assert endings == {
        ("by_autograd", "scaled", 3): "passed",
        ("by_autograd", "scaled", 17): "passed",
        ("by_autograd", "scaled.grad", 3): "failed",
        ("by_autograd", "scaled.grad", 17): "failed",
        ("separate", "scaled.grad", 3): "passed",
        ("separate", "scaled.grad", 17): "failed",
    }
    assert all("of grad_weight" in case["message"] for case in done.failed)


def test_a_numpy_operator_says_why_it_has_no_gradients():
    with pytest.raises(valfw.ValfwError, match="need a PyTorch reference"):
        valfw.Backend("mine").kernel("floor.grad")(lambda grad_out, x, grad_x: None)
