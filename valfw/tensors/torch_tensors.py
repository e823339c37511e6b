"""NumPy's arrays to torch's tensors and back, in every dtype. Importing this imports torch."""

from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_leaves

from valfw.names import DTYPE_ALIASES, SMALL_FLOATS, dtype_name
from valfw.tensors.dtypes import BY_NAME, Array, DType, is_float, is_packed, unpacked

# NumPy itself lacks these, so they cross as integers of their size.
_CROSSING = {
    BY_NAME[name]: np.dtype(f"i{BY_NAME[name].itemsize}") for name in ("bf16", *SMALL_FLOATS)
}


def _for_torch(dtype: DType) -> DType:
    """torch cannot compute with 4 bits, so a reference gets those wider."""
    return BY_NAME["f32"] if is_packed(dtype) and is_float(dtype) else unpacked(dtype)


def torch_dtype(dtype: DType) -> torch.dtype:
    found: torch.dtype = getattr(torch, _for_torch(dtype).name)
    return found


def numpy_dtype(dtype: torch.dtype) -> DType:
    """Raises ValueError for one that valfw does not have."""
    return BY_NAME[dtype_name(dtype)]


def to_torch(array: Any, device: torch.device | str = "cpu") -> torch.Tensor:
    """On the CPU it may share the array's memory."""
    array = np.asarray(array)
    if not array.flags.writeable or any(stride < 0 for stride in array.strides):
        array = array.copy()
    array = array.astype(_for_torch(array.dtype), copy=False)
    if array.dtype in _CROSSING:
        raw = torch.from_numpy(array.view(_CROSSING[array.dtype]))
        return raw.to(device).view(torch_dtype(array.dtype))
    return torch.from_numpy(array).to(device)


def to_numpy(tensor: torch.Tensor) -> Array:
    """Pairs of 4-bit floats come as bytes."""
    name = DTYPE_ALIASES.get(str(tensor.dtype).removeprefix("torch."))
    if name and (dtype := BY_NAME[name]) in _CROSSING:
        raw = tensor.detach().resolve_neg().view(torch_dtype(_CROSSING[dtype]))
        return raw.numpy(force=True).view(np.uint8 if is_packed(dtype) else dtype)
    return tensor.numpy(force=True)


def tensors_in(values: Any) -> list[torch.Tensor]:
    """However they are nested, and without whatever else is among them."""
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]
