"""A row's tensors and attributes, with everything that it leaves out filled in."""

from collections.abc import Sequence
from typing import Any

from valfw.errors import BadRow, Refused, raised
from valfw.limits import MAX_TENSOR_BYTES
from valfw.model.case import Row
from valfw.operators.contract import Operator
from valfw.tensors.dtypes import Array
from valfw.tensors.info import TensorInfo

_MAX_RANK = 32


class Description:
    """Tensors are in NCHW order here. Kernels see them through `axes`."""

    def __init__(self, operator: Operator, row: Row) -> None:
        self.operator, self.row = operator, row
        signature = operator.signature
        self.attributes = operator.complete(row)
        self.keywords: dict[str, Any] = dict(self.attributes)
        if signature.has_layouts:
            self.keywords["layout"] = row.get("layout", "NCHW")
        self.inputs: list[TensorInfo] = []
        for name in signature.inputs:
            shape = row.get(f"{name}.shape")
            if shape is None and operator.derive and name in signature.derived_shapes:
                shape = operator.derive(name, operator.describe(self.inputs, self.attributes))
            shape = row["shape"] if shape is None else shape
            self.inputs.append(TensorInfo(shape, signature.dtype(row, name)))

    def infer(self) -> list[TensorInfo]:
        """The outputs by the operator's rules. Raises Refused."""
        if not self.operator.output:  # it will run the reference
            require_room(self.inputs)
        try:
            return self.operator.infer(self.inputs, self.attributes)
        except Refused:
            raise
        except Exception as error:
            raise BadRow(f"the reference failed: {raised(error)}") from error

    def written(self, inferred: Sequence[TensorInfo]) -> list[TensorInfo]:
        """The outputs as the row writes them, and else as inferred."""
        return [
            TensorInfo(
                self.row.get(f"{name}.shape", info.shape), self.row.get(f"{name}.dtype", info.dtype)
            )
            for name, info in zip(self.operator.signature.outputs, inferred, strict=True)
        ]

    def outputs(self, inferred: Sequence[TensorInfo]) -> list[TensorInfo]:
        """The written outputs. Raises Refused if they contradict the inferred ones."""
        outputs, names = self.written(inferred), self.operator.signature.outputs
        for name, written, right in zip(names, outputs, inferred, strict=True):
            if written.shape != right.shape:
                raise Refused("output_shape", f"{name} has the shape {right.shape}")
            # A bare reference has no say in the dtype that its results are stored in.
            if written.dtype != right.dtype and self.operator.output:
                raise Refused("output_dtype", f"{name} is {right!r}")
        return outputs

    def axes(self, name: str, rank: int) -> tuple[int, ...] | None:
        """The transposition from NCHW order to the kernel's, if there is one."""
        signature = self.operator.signature
        if self.row.get("layout") != "NHWC" or not signature.has_layouts or rank < 3:
            return None
        if name not in (signature.inputs[0], *signature.outputs):
            return None
        return (*range(rank - 3), rank - 2, rank - 1, rank - 3)

    def physical(self, name: str, info: TensorInfo) -> TensorInfo:
        """A new description, as the kernel sees it."""
        axes = self.axes(name, info.ndim)
        return TensorInfo([info.shape[axis] for axis in axes] if axes else info.shape, info.dtype)

    def all_physical(self, outputs: Sequence[TensorInfo]) -> list[TensorInfo]:
        names = self.operator.signature.tensors
        return [self.physical(*pair) for pair in zip(names, [*self.inputs, *outputs], strict=False)]

    def to_physical(self, name: str, array: Array) -> Array:
        axes = self.axes(name, array.ndim)
        return array.transpose(axes) if axes else array

    def to_logical(self, name: str, array: Array) -> Array:
        axes = self.axes(name, array.ndim)
        return array.transpose([axes.index(axis) for axis in sorted(axes)]) if axes else array


def require_room(tensors: Sequence[TensorInfo]) -> None:
    for info in tensors:
        if info.ndim > _MAX_RANK:
            raise BadRow(f"a tensor has rank {info.ndim}; the limit is {_MAX_RANK}")
        if max((info.size, *info.shape)) * info.dtype.itemsize > MAX_TENSOR_BYTES:
            raise BadRow(f"a tensor of {info!r} is past the limit of {MAX_TENSOR_BYTES:,} bytes")
