"""Attention, rotary embedding and the loss of a language model."""

from torch import Tensor
from torch.nn import functional

from valfw.kernels.torch.adapter import backend


@backend.function("cross_entropy", dtypes={"target": ["i64"]}, grad=True)
def cross_entropy(
    logits: Tensor, target: Tensor, *, ignore_index: int, label_smoothing: float, reduction: str
) -> Tensor:
    return functional.cross_entropy(
        logits,
        target,
        ignore_index=ignore_index,
        label_smoothing=label_smoothing,
        reduction=reduction,
    )
