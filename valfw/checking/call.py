"""The example call: which of its arguments are tensors, what they are named, and where they lie."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from valfw.names import PACKED, QUANTISED, dtype_name
from valfw.tensors.example import Example

_NAMES = ("x", "y", "z")


@dataclass(frozen=True)
class Call:
    examples: dict[str, Example]
    # For each position, the name of a tensor. Other arguments are constants, by their position.
    names: tuple[str, ...]
    constants: dict[int, Any]
    attributes: dict[str, Any]
    # That of torch's tensors, or None for NumPy's arrays.
    device: str | None
    requiring_grad: tuple[str, ...]

    def arguments(self, tensors: Mapping[str, Any]) -> list[Any]:
        return [self.constants.get(i, tensors.get(name)) for i, name in enumerate(self.names)]


def read_call(arguments: Sequence[Any], names: Sequence[str], attributes: Any) -> Call:
    """`names` are those of the reference's parameters, as far as they are known.

    Raises ValueError.
    """
    if not isinstance(attributes, Mapping):
        raise ValueError(f"attributes is a mapping from names, not {attributes!r:.60}")
    every = [*names[: len(arguments)]]
    for i in range(len(every), len(arguments)):
        every.append(_NAMES[i] if i < len(_NAMES) and _NAMES[i] not in every else f"x{i}")
    tensors = {n: a for n, a in zip(every, arguments, strict=True) if is_tensor(a)}
    constants = {i: a for i, a in enumerate(arguments) if not is_tensor(a)}
    if not tensors:
        raise ValueError("give at least one example, as a NumPy array or a torch tensor")
    for value in (*constants.values(), *attributes.values()):
        if is_tensor(value) or (isinstance(value, list | tuple) and any(map(is_tensor, value))):
            raise ValueError("give each tensor as an example of its own, not in a list or keyword")
    devices = {str(t.device) if is_torch(t) else "NumPy" for t in tensors.values()}
    if len(devices) > 1:
        raise ValueError(f"the examples must be of one kind, not {' and '.join(sorted(devices))}")
    return Call(
        {name: example_of(name, tensor) for name, tensor in tensors.items()},
        tuple(every),
        constants,
        dict(attributes),
        None if devices == {"NumPy"} else devices.pop(),
        tuple(name for name, t in tensors.items() if getattr(t, "requires_grad", False)),
    )


def is_torch(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return bool(torch and isinstance(value, torch.Tensor))


def is_tensor(value: Any) -> bool:
    return isinstance(value, np.ndarray) or is_torch(value)


def example_of(name: str, tensor: Any) -> Example:
    """A copy, so that no kernel can change the caller's. Raises ValueError."""
    try:
        dtype = dtype_name(tensor.dtype)
    except ValueError as error:
        raise ValueError(f"{name} has an {error}") from None
    if is_torch(tensor) and dtype in (*PACKED, *QUANTISED):
        raise ValueError(
            f"{name} is {tensor.dtype}; give its bytes, and decode them in the reference"
        )
    if not is_torch(tensor):
        strides = tuple(stride // tensor.itemsize for stride in tensor.strides)
        return Example(np.array(tensor, order="C", subok=False), strides)
    from valfw.tensors.torch_tensors import to_numpy

    return Example(to_numpy(tensor.detach().contiguous().to("cpu", copy=True)), tensor.stride())


def parameter_names(function: Callable[..., Any]) -> list[str]:
    """The positional ones. Compiled code may not tell."""
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters
    except (TypeError, ValueError):
        return []
    kinds = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
    names = [name for name, parameter in parameters.items() if parameter.kind in kinds]
    return names[1:] if names[:1] == ["ctx"] else names
