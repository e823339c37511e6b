"""The reference's parameters and buffers, and how they pair with a solution's."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from valfw.checking.modules import may_randomise, near, state_of
from valfw.tensors.dtypes import Array, round_to, same_bits
from valfw.tensors.torch_tensors import to_numpy, to_torch

_SYNONYMS = {"gamma": "weight", "w": "weight", "weights": "weight", "beta": "bias", "b": "bias"}


class Shared(NamedTuple):
    """One tensor of the reference's."""

    name: str
    is_parameter: bool
    # As the model's constructor made it, and as both models are to have it.
    initial: Array
    values: Array
    # The constructor draws it at random.
    drawn: bool

    @property
    def is_changed(self) -> bool:
        return not same_bits(self.initial, self.values)


def randomise(model: nn.Module, twin: nn.Module, seed: int) -> list[Shared]:
    """Fresh ones and zeros would hide a solution that ignores them.

    What differs in a `twin` of another seed is random already. It stays, so that a solution may
    keep a transposed or packed copy that its constructor made.
    """
    rng, others, shared = np.random.default_rng(seed), state_of(twin), []
    for name, tensor in state_of(model).items():
        values = initial = to_numpy(tensor).copy()
        drawn = not torch.equal(tensor, others[name])
        if not drawn and may_randomise(initial):
            values = np.asarray(round_to(np.asarray(near(initial, rng)), initial.dtype))
            tensor.detach().copy_(to_torch(values))
        shared.append(Shared(name, isinstance(tensor, nn.Parameter), initial, values, drawn))
    return shared


def paired(shared: Sequence[Shared], model: nn.Module) -> dict[str, str]:
    """The model's name for each tensor that it has."""
    own = state_of(model)
    candidates = [
        (likeness, theirs, name)
        for theirs in shared
        for name, tensor in own.items()
        if (likeness := _likeness(theirs, name, tensor))
    ]
    names: dict[str, str] = {}
    # The sort is stable, so tensors that are alike in all else are paired in their order.
    for _, theirs, name in sorted(candidates, key=lambda candidate: candidate[0], reverse=True):
        if theirs.name not in names and name not in names.values():
            names[theirs.name] = name
    return names


def _likeness(theirs: Shared, name: str, tensor: Tensor) -> tuple[int, ...] | None:
    """The strongest evidence comes first. None if they cannot be the same tensor."""
    initial = to_torch(theirs.initial)
    if initial.is_floating_point() != tensor.is_floating_point():
        return None
    drawn = has_drawn(theirs, tensor)
    if not drawn and initial.squeeze().shape != tensor.squeeze().shape:
        return None
    alike = starts_alike(theirs, tensor)
    same_kind = theirs.is_parameter == isinstance(tensor, nn.Parameter)
    words, own_words = _words(theirs.name), _words(name)
    same_role = bool(set(words[-1:]) & set(own_words))
    if not (drawn or same_role or (same_kind and (alike or theirs.is_parameter))):
        return None
    same_name = f".{name}".endswith(f".{theirs.name}")
    overlap = len(set(words) & set(own_words))
    return drawn, alike, same_name, same_kind, overlap


def starts_alike(theirs: Shared, tensor: Tensor) -> bool:
    return torch.equal(to_torch(theirs.initial).flatten().to(tensor), tensor.flatten())


def has_drawn(theirs: Shared, tensor: Tensor) -> bool:
    """Whether its constructor drew the very same random values, in whatever layout and dtype."""
    if not theirs.drawn or theirs.values.size != tensor.numel():
        return False
    values, own = to_torch(theirs.values).to(tensor).flatten(), tensor.detach().flatten()
    if not own.numel() or values.max() != own.max():  # which spares most of the sorting
        return False
    return torch.equal(values, own) or torch.equal(values.sort().values, own.sort().values)


def _words(name: str) -> list[str]:
    """Without numbers, which may count from 0 or from 1. The order of tensors says more."""
    return [_SYNONYMS.get(word, word) for word in re.findall(r"[a-z]+", name.lower())]
