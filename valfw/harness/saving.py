"""`--save`: the tensors of a failure, in a file."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from valfw.compare.reference_result import ReferenceResult
from valfw.harness.context import CaseContext
from valfw.model.failure import Failure
from valfw.model.ids import digest
from valfw.tensors.dtypes import Tensors, name_of


def with_saved_tensors(
    failure: Failure, context: CaseContext, reference: ReferenceResult, results: Tensors
) -> Failure:
    """A file that cannot be written does not cost the failure."""
    if not context.save:
        return failure
    tensors = dict(reference.inputs)
    for name, result in results.items():
        tensors[f"{name}_after" if name in reference.inputs else name] = result
        tensors[f"{name}_expected"] = reference.results[name]
    # An .npz file cannot name bf16, and float32 holds it exactly.
    arrays: dict[str, Any] = {
        name: array.astype(np.float32) if name_of(array.dtype) == "bf16" else array
        for name, array in tensors.items()
    }
    path = Path(context.save, f"{digest(f'{context.case.seed} {context.case.id}')}.npz")
    try:
        np.savez(path, **arrays)
    except OSError as error:
        with suppress(OSError):
            path.unlink()
        return replace(failure, unsaved=f"{path}: {error.strerror}")
    return replace(failure, saved=str(path))
