"""Recognises GELU's other form, which is the commonest slip in published solutions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from valfw.tensors.dtypes import Array
from valfw.tensors.torch_tensors import to_numpy

_NOTES = {
    "none": "it seems to compute GELU by the tanh approximation, and the reference by erf",
    "tanh": "it seems to compute GELU by erf, and the reference by the tanh approximation",
}
# Of the difference between the forms, so much may be left to rounding.
_UNEXPLAINED = 0.3


class _OtherForm(TorchFunctionMode):
    # The form that the reference asked for, if it has a GELU.
    asked: str | None = None

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is functional.gelu:
            self.asked = kwargs.get("approximate", "none")
            kwargs = kwargs | {"approximate": "tanh" if self.asked == "none" else "none"}
        return func(*args, **kwargs)


def calls_gelu(reference: Callable[[], object]) -> bool:
    with _OtherForm() as other_form:
        reference()
    return bool(other_form.asked)


def note_on_gelu(
    reference: Callable[[], list[Tensor]], errors: Callable[[], Sequence[Array]]
) -> str | None:
    """If the solution's `errors` are what the other form changes in the reference's results."""
    with _OtherForm() as other_form:
        others = reference()
    if not other_form.asked:
        return None
    changes = [to_numpy(a.double() - b.double()) for a, b in zip(others, reference(), strict=True)]
    rests = [error - change for error, change in zip(errors(), changes, strict=True)]
    explains = sum(map(np.linalg.norm, rests)) < _UNEXPLAINED * sum(map(np.linalg.norm, changes))
    return _NOTES[other_form.asked] if explains else None
