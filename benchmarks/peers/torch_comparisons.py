"""The comparisons that people use today, each against the reference in float64."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from benchmarks.kernels.gpu.workloads import Work

PEERS = ("assert_close", "1e-2", "twice PyTorch's error")


def results(
    code: Callable[..., Any], work: Work, inputs: Sequence[Tensor], grad: bool
) -> list[Tensor]:
    """The outputs, and then the gradients. Every caller gets the same incoming gradients."""
    wanted = len(work.options.get("differentiable", inputs))
    leaves = [
        x.clone().requires_grad_(grad and i < wanted and x.is_floating_point())
        for i, x in enumerate(inputs)
    ]
    outputs = code(*leaves)
    outputs = [*outputs] if isinstance(outputs, tuple) else [outputs]
    kept = [output.detach().clone() for output in outputs]
    if not grad:
        return kept
    generator = torch.Generator(inputs[0].device).manual_seed(1)
    # Rounded to 8 bits, so that each dtype holds them exactly.
    incoming = [
        torch.randn(o.shape, generator=generator, device=o.device).bfloat16().to(o.dtype)
        for o in outputs
    ]
    return [*kept, *torch.autograd.grad(outputs, [x for x in leaves if x.requires_grad], incoming)]


def rejections(
    code: Callable[..., Any], work: Work, inputs: Sequence[Tensor], grad: bool
) -> dict[str, bool]:
    wide = [x.double() if x.is_floating_point() else x for x in inputs]
    exact, eager = (
        results(work.reference, work, wide, grad),
        results(work.reference, work, inputs, grad),
    )
    triples = list(zip(results(code, work, inputs, grad), exact, eager, strict=True))
    tests = _by_defaults, _by_one_percent, _by_twice_eager
    return {
        peer: not all(test(*t) for t in triples) for peer, test in zip(PEERS, tests, strict=True)
    }


def _by_defaults(got: Tensor, exact: Tensor, eager: Tensor) -> bool:
    try:
        torch.testing.assert_close(got, exact.to(got.dtype))
    except AssertionError:
        return False
    return True


def _by_one_percent(got: Tensor, exact: Tensor, eager: Tensor) -> bool:
    return torch.allclose(got.double(), exact, rtol=1e-2, atol=1e-2)


def _by_twice_eager(got: Tensor, exact: Tensor, eager: Tensor) -> bool:
    return bool((got - exact).abs().max() <= 2 * (eager - exact).abs().max())
