"""NumPy's arrays to torch's tensors and back, bf16 included. Importing this imports torch."""

from typing import Any

import numpy as np
import torch

from valfw.names import dtype_name
from valfw.tensors.dtypes import BY_NAME, Array, DType


def torch_dtype(dtype: DType) -> torch.dtype:
    found: torch.dtype = getattr(torch, dtype.name)
    return found


def numpy_dtype(dtype: torch.dtype) -> DType:
    """Raises ValueError for one that valfw does not have."""
    return BY_NAME[dtype_name(dtype)]


def to_torch(array: Any, device: torch.device | str = "cpu") -> torch.Tensor:
    """On the CPU it may share the array's memory."""
    array = np.asarray(array)
    if not array.flags.writeable or any(stride < 0 for stride in array.strides):
        array = array.copy()
    if array.dtype == BY_NAME["bf16"]:
        return torch.from_numpy(array.view(np.int16)).to(device).view(torch.bfloat16)
    return torch.from_numpy(array).to(device)


def to_numpy(tensor: torch.Tensor) -> Array:
    if tensor.dtype == torch.bfloat16:
        raw = tensor.detach().resolve_neg().view(torch.int16)
        return raw.numpy(force=True).view(BY_NAME["bf16"])
    return tensor.numpy(force=True)
