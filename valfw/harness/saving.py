"""`--save`: the tensors of a failure, in a file."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from valfw.compare.reference_result import ReferenceResult
from valfw.harness.context import CaseContext
from valfw.model.failure import Failure
from valfw.model.ids import digest
from valfw.tensors.dtypes import Array, Tensors, is_small_float, name_of, unpacked
from valfw.tensors.info import TensorInfo
from valfw.tensors.quant import in_steps, quantised


def with_saved_tensors(
    failure: Failure,
    context: CaseContext,
    reference: ReferenceResult,
    results: Tensors,
    quantised_tensors: Mapping[str, TensorInfo],
) -> Failure:
    """A file that cannot be written does not cost the failure."""
    if not context.save:
        return failure
    tensors = dict(reference.inputs)
    for name, result in results.items():
        tensors[f"{name}_after" if name in reference.inputs else name] = result
        tensors[f"{name}_expected"] = reference.results[name]
    for name, info in quantised_tensors.items():
        assert info.quant
        tensors[f"{name}_scale"] = np.asarray(info.quant.scale)
        tensors[f"{name}_zero_point"] = np.asarray(info.quant.zero_point)
        if name in reference.inputs:
            tensors[name] = quantised(tensors[name], info.quant, info.dtype)
        if name in results:
            tensors[f"{name}_expected"] = in_steps(reference.results[name], info.quant)
    arrays: dict[str, Any] = {name: _in_plain_numpy(array) for name, array in tensors.items()}
    path = Path(context.save, f"{digest(f'{context.case.seed} {context.case.id}')}.npz")
    try:
        np.savez(path, **arrays)
    except OSError as error:
        with suppress(OSError):
            path.unlink()
        return replace(failure, unsaved=f"{path}: {error.strerror}")
    return replace(failure, saved=str(path))


def _in_plain_numpy(array: Array) -> Array:
    """An .npz file cannot name the dtypes of ml_dtypes, so they get one that holds them exactly."""
    if is_small_float(array.dtype) or name_of(array.dtype) == "bf16":
        return array.astype(np.float32)
    return array.astype(unpacked(array.dtype), copy=False)
