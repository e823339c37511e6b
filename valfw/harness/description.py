"""A case's tensors and attributes as the worker needs them: with NumPy's dtypes and layouts."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from valfw.compare.reference_result import ReferenceResult
from valfw.errors import BadRow, Refused, raised
from valfw.harness.calibration import around_input, around_result, quant_for, quant_of_bias
from valfw.limits import MAX_TENSOR_BYTES
from valfw.model.binding import Binding
from valfw.model.case import Row
from valfw.model.catalog import Capabilities
from valfw.names import QUANTISED
from valfw.operators.operator import Operator
from valfw.tensors.dtypes import BY_NAME, Array, Tensors, is_float, is_packed
from valfw.tensors.info import TensorInfo, as_real
from valfw.tensors.packing import packed, packed_shape, unpacked_to
from valfw.tensors.quant import quantised

Infos = dict[str, TensorInfo]

_MAX_RANK = 32


class Description:
    """Tensors are in NCHW order here. Kernels see them through `physical`."""

    def __init__(self, operator: Operator, row: Row, forward: Infos | None = None) -> None:
        """For an operator of gradients, `forward` has the outputs of the forward one."""
        self.operator, self.signature, self.row = operator, operator.signature, row
        self.binding = binding = Binding(operator.signature, row)
        self.attributes = operator.arguments(binding.attributes)
        self.inputs: Infos = {}
        for name, shape in binding.shapes.items():
            source = self.signature.specs[name].gradient_of
            if not source:
                self.inputs[name] = TensorInfo(shape, binding.dtype(name))
            elif forward and is_float(forward[source].dtype):
                self.inputs[name] = forward[source]
        self.quantised = any(info.dtype_name in QUANTISED for info in self.inputs.values())
        if self.quantised:
            self._calibrate_inputs()

    def _calibrate_inputs(self) -> None:
        specs = self.signature.specs
        names = [name for name, info in self.inputs.items() if info.dtype_name in QUANTISED]
        for position, name in enumerate(sorted(names, key=lambda name: bool(specs[name].factors))):
            info, written = self.inputs[name], self.binding.quant(name)
            factors = [self.inputs[n].quant for n in specs[name].factors if n in self.inputs]
            if not written and factors and all(factors):
                info.quant = quant_of_bias(name, info, [*filter(None, factors)])
                continue
            domain = self.operator.values[name].domain(self.binding)
            symmetric = name in self.signature.weights and info.dtype_name == "qi8"
            fitting = around_input((domain.low, domain.high), position)
            info.quant = quant_for(name, info, written, fitting, symmetric)

    @property
    def real_inputs(self) -> Infos:
        """As the reference gets them."""
        return {name: as_real(info) for name, info in self.inputs.items()}

    def keywords(self, kernel: Capabilities, outputs: Infos) -> dict[str, Any]:
        """What a kernel, and each of its hooks, gets after the tensors."""
        offered: dict[str, Any] = {"layout": self.binding.layout}
        if kernel.opted_in:
            tensors = self.inputs | outputs
            laid_out = {name: self._laid_out(name, info) for name, info in tensors.items()}
            offered["quant"] = {name: info.quant for name, info in laid_out.items() if info.quant}
            offered["packed"] = {n: info for n, info in laid_out.items() if is_packed(info.dtype)}
        offered |= self.attributes
        return {name: offered[name] for name in (*self.signature.keywords, *kernel.opted_in)}

    def require_valid(self) -> None:
        """Raises Refused if the inputs or attributes break a rule."""
        if refusal := self.binding.refusal():
            raise refusal

    @cached_property
    def declared_outputs(self) -> Infos | None:
        """As the operator describes them, or None if it takes running the reference."""
        names, binding = tuple(self.binding.outputs), self.binding
        if self.operator.infer:
            try:
                returned = self.operator.call(
                    self.operator.infer, self.real_inputs, self.attributes
                )
                inferred = read_infos(returned, names)
            except Exception as error:
                raise BadRow(f"infer= failed: {raised(error)}") from error
            return {name: self._like_the_lead(info) for name, info in inferred.items()}
        outputs = {}
        for name in names:
            shape, dtype = binding.output_shape(name), binding.output_dtype(name)
            if shape is None or dtype is None:
                return None
            outputs[name] = TensorInfo(shape, dtype)
        return outputs

    def _like_the_lead(self, output: TensorInfo) -> TensorInfo:
        """A result of floats is quantised if the lead is."""
        lead = self.inputs.get(self.signature.lead)
        if lead and lead.quant and is_float(output.dtype):
            return TensorInfo(output.shape, lead.dtype_name)
        return output

    def outputs_of(self, reference: ReferenceResult) -> Infos:
        """The outputs that hold the reference's results, which must be as the operator says."""
        declared = self.declared_outputs or {}
        floats = [info.dtype for info in self._lead_first() if is_float(info.dtype)]
        outputs = {}
        for name in self.binding.outputs:
            result = reference.results[name]
            said = declared[name].shape if declared else self.binding.output_shape(name)
            if said not in (None, result.shape):
                raise BadRow(f"the reference gives {name} the shape {result.shape}, not {said}")
            natural = (*floats, BY_NAME["f32"])[0] if is_float(result.dtype) else result.dtype
            natural = reference.natural_dtypes.get(name, natural)
            if dtype := declared[name].dtype_name if declared else self.binding.output_dtype(name):
                outputs[name] = TensorInfo(result.shape, dtype)
            else:
                outputs[name] = self._like_the_lead(TensorInfo(result.shape, natural))
        return outputs

    def _lead_first(self) -> list[TensorInfo]:
        names = sorted(self.inputs, key=lambda name: name != self.signature.lead)
        return [self.inputs[name] for name in names]

    def written(self, inferred: Infos) -> Infos:
        """The outputs as the row writes them, and else as inferred."""
        row = self.row
        return {
            name: TensorInfo(
                row.get(f"{name}.shape", info.shape), row.get(f"{name}.dtype", info.dtype_name)
            )
            for name, info in inferred.items()
        }

    def calibrated(self, outputs: Infos, results: Tensors | None = None) -> Infos:
        """The same outputs, those that are quantised with a scale that fits these `results`."""
        for name, info in outputs.items():
            if info.dtype_name in QUANTISED and not info.quant:
                fitting = around_result(results[name]) if results else (-1.0, 2.0)
                info.quant = quant_for(name, info, self.binding.quant(name), fitting, False)
        return outputs

    def outputs(self, inferred: Infos) -> Infos:
        """The written outputs. Raises Refused if they contradict the inferred ones."""
        outputs = self.written(inferred)
        for name, right in inferred.items():
            if outputs[name].shape != right.shape:
                raise Refused("output_shape", f"{name} has the shape {right.shape}")
            # A bare reference has no say in the dtype that its results are stored in.
            is_declared = self.operator.infer or self.binding.output_dtype(name)
            if outputs[name].dtype_name != right.dtype_name and is_declared:
                raise Refused("output_dtype", f"{name} is {right!r}")
        return outputs

    def runnable_outputs(self, inferred: Infos) -> Infos:
        """The same, for a row that is to be run."""
        outputs, binding = self.outputs(inferred), self.binding
        if binding.inplace and binding.overwriting:
            source, out = self.inputs.get(binding.inplace), outputs[binding.overwriting]
            if repr(source) != repr(out):
                raise BadRow(f"the output, {out!r}, cannot overwrite {binding.inplace}, {source!r}")
        return outputs

    def physical(self, tensors: Mapping[str, TensorInfo]) -> Infos:
        """New descriptions, as the kernel sees them."""
        infos = {name: self._laid_out(name, info) for name, info in tensors.items()}
        return {
            name: TensorInfo(packed_shape(info.shape), "u8") if is_packed(info.dtype) else info
            for name, info in infos.items()
        }

    def _laid_out(self, name: str, info: TensorInfo) -> TensorInfo:
        axes = self.binding.axes(name, info.ndim) or range(info.ndim)
        laid_out = TensorInfo([info.shape[axis] for axis in axes], info.dtype_name)
        laid_out.quant = info.quant
        if info.quant and info.quant.axis is not None:
            laid_out.quant = info.quant._replace(axis=axes.index(info.quant.axis))
        return laid_out

    def stored(self, name: str, array: Array) -> Array:
        """An input's own values: the integers, if the reference got it dequantised."""
        info = self.inputs[name]
        return quantised(array, info.quant, info.dtype) if info.quant else array

    def to_physical(self, name: str, array: Array) -> Array:
        array, axes = self.stored(name, array), self.binding.axes(name, array.ndim)
        array = array.transpose(axes) if axes else array
        return packed(array) if is_packed(array.dtype) else array

    def to_logical(self, name: str, array: Array, info: TensorInfo) -> Array:
        """A quantised result stays in integers."""
        if is_packed(info.dtype):
            array = unpacked_to(array, self._laid_out(name, info).shape, info.dtype)
        axes = self.binding.axes(name, array.ndim)
        return array.transpose([axes.index(axis) for axis in sorted(axes)]) if axes else array


def read_infos(returned: Any, names: tuple[str, ...]) -> Infos:
    """What an `infer` returns, an operator's or a kernel's. Raises ValueError."""
    try:
        parts = [returned] if len(names) == 1 else returned
        infos = [part if isinstance(part, TensorInfo) else TensorInfo(*part) for part in parts]
        return dict(zip(names, infos, strict=True))
    except (TypeError, ValueError):
        wanted = "a TensorInfo or a (shape, dtype) pair for each output"
        raise ValueError(f"infer must return {wanted}, not {returned!r:.80}") from None


def require_room(tensors: Infos) -> None:
    for info in tensors.values():
        if info.ndim > _MAX_RANK:
            raise BadRow(f"a tensor has rank {info.ndim}; the limit is {_MAX_RANK}")
        if max((info.size, *info.shape)) * info.dtype.itemsize > MAX_TENSOR_BYTES:
            raise BadRow(f"a tensor of {info!r} is past the limit of {MAX_TENSOR_BYTES:,} bytes")
