"""The work that the kernels do: a plain PyTorch reference, and inputs of two sizes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

import valfw

Shapes = tuple[tuple[int, ...], ...]
EPSILON = 1e-6


@dataclass(frozen=True)
class Work:
    reference: Callable[..., Any]
    small: Shapes
    production: Shapes
    # Turns tensors of standard normal values into the inputs.
    prepare: Callable[..., tuple[Tensor, ...]] = lambda *tensors: tensors
    # Options of the operator. None of them is a tolerance.
    options: dict[str, Any] = field(default_factory=dict)

    def inputs(
        self, shapes: Shapes, dtype: torch.dtype, device: str, seed: int = 0
    ) -> tuple[Tensor, ...]:
        generator = torch.Generator(device).manual_seed(seed)
        return self.prepare(
            *(torch.randn(s, generator=generator, device=device).to(dtype) for s in shapes)
        )


def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Causal."""
    scores = q @ k.mT / q.shape[-1] ** 0.5
    future = torch.ones(scores.shape[-2:], dtype=torch.bool, device=q.device).triu(1)
    return scores.masked_fill(future, -torch.inf).softmax(-1) @ v


def matmul(a: Tensor, b: Tensor) -> Tensor:
    return a @ b


def rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return weight * (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + EPSILON)).to(x.dtype)


def layer_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return torch.nn.functional.layer_norm(x, x.shape[-1:], weight, bias, EPSILON)


def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    return torch.nn.functional.silu(gate) * up


def rope(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    """The tables have one angle for each pair of channels."""

    def rotated(x: Tensor) -> Tensor:
        first, second = x.chunk(2, -1)
        return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)

    return rotated(q), rotated(k)


def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """The loss of each token."""
    return torch.nn.functional.cross_entropy(logits, target, reduction="none")


def _angles(q: Tensor, k: Tensor, table: Tensor) -> tuple[Tensor, ...]:
    positions, pairs = (torch.arange(n, device=q.device) for n in table.shape)
    angles = positions[:, None] * 10000 ** (-pairs / len(pairs))
    return q, k, angles.cos().to(q.dtype), angles.sin().to(q.dtype)


def _targets(logits: Tensor) -> tuple[Tensor, Tensor]:
    target = torch.randint(
        logits.shape[1], logits.shape[:1], generator=torch.Generator().manual_seed(0)
    )
    return logits, target.to(logits.device)


def _of_rows(function: Callable[[Tensor], Tensor]) -> Work:
    return Work(lambda x: function(x), ((37, 200),), ((2048, 4096),))


WORKS = {
    "attention": Work(attention, ((2, 3, 77, 64),) * 3, ((1, 8, 2048, 128),) * 3),
    "matmul": Work(matmul, ((37, 200), (200, 45)), ((2048, 4096), (4096, 1024))),
    "rms_norm": Work(rms_norm, ((37, 200), (200,)), ((2048, 4096), (4096,))),
    "layer_norm": Work(layer_norm, ((37, 200), (200,), (200,)), ((2048, 4096), (4096,), (4096,))),
    "swiglu": Work(swiglu, ((37, 200),) * 2, ((1024, 11008),) * 2),
    "rope": Work(
        rope,
        ((2, 4, 37, 64), (2, 2, 37, 64), (37, 32)),
        ((1, 32, 2048, 128), (1, 8, 2048, 128), (2048, 64)),
        _angles,
        {
            "shapes": {"q": "B H S 2*P", "k": "B G S 2*P", "cos": "S P", "sin": "S P"},
            "differentiable": ["q", "k"],
        },
    ),
    "cross_entropy": Work(
        cross_entropy,
        ((37, 200),),
        ((512, 32000),),
        _targets,
        {
            "shapes": {"logits": "T V", "target": "T"},
            "values": {"target": valfw.indices(below="V")},
        },
    ),
    "softmax": _of_rows(lambda x: x.softmax(-1)),
    "sum": _of_rows(lambda x: x.sum(-1)),
    "exp": _of_rows(torch.exp),
    "sigmoid": _of_rows(torch.sigmoid),
    "tanh": _of_rows(torch.tanh),
    "gelu": _of_rows(torch.nn.functional.gelu),
}
