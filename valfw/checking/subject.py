"""Makes an operator and a backend from what `valfw.check` was given. It runs in the worker."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, cast

from valfw.backends.base import Backend
from valfw.backends.kernel import Kernel, Options, as_function, declare, options_for
from valfw.backends.torch_backend import TorchBackend
from valfw.checking.call import Call
from valfw.checking.dimensions import keeping_valid
from valfw.checking.references import flattened, name_of_code, operator_for, registered
from valfw.errors import UsageError
from valfw.model.binding import Binding
from valfw.model.case import Row
from valfw.model.failure import Failure, WrongDtype
from valfw.model.signature import Signature
from valfw.names import BUILTIN_BACKENDS, EXAMPLE, FLOATS
from valfw.operators.gradient import by_autograd, gradient_of
from valfw.operators.operator import Operator
from valfw.operators.options import OperatorOptions, listed
from valfw.operators.values import Kept
from valfw.tensors.dtypes import name_of

if TYPE_CHECKING:
    from valfw.checking.modules import State

Code = Callable[..., Any]


@dataclass(frozen=True)
class Subject:
    """With `isolate`, it is pickled."""

    kernel: Code
    # An operator's name, or code.
    reference: str | Code
    call: Call
    operator_options: OperatorOptions
    kernel_options: Options
    # True for autograd, or a backward function.
    grad: bool | Code = False
    state: "State | None" = None
    randomised: bool = True
    # By output, a dtype that the kernel gives in place of the reference's.
    output_dtypes: dict[str, str] = field(default_factory=dict)

    @property
    def backend_name(self) -> str:
        name = name_of_code(self.kernel, "kernel")
        return "kernel" if name in BUILTIN_BACKENDS else name

    def example_row(self, signature: Signature) -> Row:
        row: Row = {"fill": EXAMPLE}
        for name, spec in signature.specs.items():
            if example := self.call.examples.get(name):
                row[f"{name}.shape"] = list(example.values.shape)
                if example.geometry(example.values.shape):
                    row[f"{name}.memory"] = EXAMPLE
                dtype = name_of(example.values.dtype)
                if Binding(signature, row).dtype(name) != dtype:
                    row["dtype" if name == signature.lead else f"{name}.dtype"] = dtype
            elif spec.optional:
                row[f"{name}.present"] = False
        return row

    def accepting(self, failure: Failure | None) -> "Subject | None":
        """A reference that computes in float32 often leaves the last conversion to its caller.

        So a result of floats may have the dtype of any example, and is then judged as such.
        """
        detail = failure.detail if failure else None
        if not isinstance(detail, WrongDtype) or registered(self.reference):
            return None
        given = {name_of(example.values.dtype) for example in self.call.examples.values()}
        allowed = given & set(FLOATS) or {"f32", "f64"}
        decided = detail.tensor in self.output_dtypes or detail.tensor.startswith("grad_")
        if decided or not {detail.got, detail.expected} <= set(FLOATS) or detail.got not in allowed:
            return None
        return replace(self, output_dtypes=self.output_dtypes | {detail.tensor: detail.got})

    def backend(self) -> Backend:
        """Raises UsageError."""
        name, device = self.backend_name, self.call.device
        backend = TorchBackend(name, device=device) if device else Backend(name)
        try:
            for kernel in self._kernels((*backend.memory_forms, EXAMPLE)):
                backend._kernels[kernel.operator.name] = kernel
        except ValueError as error:
            raise UsageError(str(error)) from None
        return backend

    def _kernels(self, forms: tuple[str, ...]) -> list[Kernel]:
        operator = operator_for(
            self.reference,
            self.call,
            self.operator_options,
            self.state,
            self.randomised,
            self.output_dtypes,
        )
        forward, options = self._forward(operator), self._options(operator)
        if not self.grad:
            return [declare(operator, self._with_state(forward, operator), options, True, forms)]
        backward = gradient_of(operator)
        code = by_autograd(forward, operator) if self.grad is True else self._backward(backward)
        return [
            declare(o, self._with_state(c, o), options_for(o, other, options), True, forms)
            for o, c, other in ((operator, forward, backward), (backward, code, operator))
        ]

    def _options(self, operator: Operator) -> Options:
        # Sums by atomic additions, which are common on a GPU, come out differently each time.
        on_host = self.call.device in (None, "cpu")
        options: dict[str, Any] = {"precision": "fast", "deterministic": on_host}
        options |= self.kernel_options
        examples = {name: example.values for name, example in operator.examples.items()}
        kept = [name for name in self.call.examples if isinstance(operator.values[name], Kept)]
        own = {name: examples[name] for name in self.call.examples}
        options["where"] = [*listed(options.get("where") or ()), *keeping_valid(own, kept)]
        if self.state:
            options["clobbers"] = [*listed(options.get("clobbers") or ()), *self.state.updated]
            memory = options.get("memory") or {}
            if not isinstance(memory, Mapping):
                memory = dict.fromkeys(self.call.examples, listed(memory))
            options["memory"] = dict.fromkeys(self.state.examples, ("contiguous", EXAMPLE)) | {
                **memory
            }
        return cast(Options, options)

    def _forward(self, operator: Operator) -> Code:
        code = as_function(self.kernel)

        def kernel(*tensors: Any, **keywords: Any) -> Any:
            named = dict(zip(operator.signature.inputs, tensors, strict=True))
            return flattened(code(*self._arguments(code, named), **self._keywords(code, keywords)))

        return kernel

    def _backward(self, operator: Operator) -> Code:
        """It takes the incoming gradients, and then what the kernel does."""
        code, signature = self.grad, operator.signature
        assert callable(code)

        def backward(*tensors: Any, **keywords: Any) -> Any:
            named = dict(zip(signature.inputs, tensors, strict=True))
            incoming = [
                t for n, t in named.items() if signature.specs[n].gradient_of and t is not None
            ]
            arguments = self._arguments(code, named, len(incoming))
            return flattened(code(*incoming, *arguments, **self._keywords(code, keywords)))

        return backward

    def _arguments(self, code: Code, tensors: Mapping[str, Any], before: int = 0) -> list[Any]:
        """A function may take a module's parameters after its inputs."""
        arguments = self.call.arguments(tensors)
        if self.state and len(_required(code, positional=True)) > before + len(arguments):
            return [*arguments, *(tensors[name] for name in self.state.examples)]
        return arguments

    def _keywords(self, code: Code, defaults: Mapping[str, Any]) -> dict[str, Any]:
        """Those that were given, and any other attribute that the code cannot do without."""
        needed = {name: defaults[name] for name in _required(code) if name in defaults}
        return needed | self.call.attributes

    def _with_state(self, code: Code, operator: Operator) -> Code:
        if not self.state:
            return code
        from valfw.checking.modules import holding

        holders = self.state.holders(self.kernel)

        def call(*tensors: Any, **keywords: Any) -> Any:
            named = dict(zip(operator.signature.inputs, tensors, strict=True))
            with holding(holders, named):
                return code(*(named | holders).values(), **keywords)

        return call


def _required(code: Code, positional: bool = False) -> list[str]:
    try:
        parameters = inspect.signature(code).parameters.values()
    except (TypeError, ValueError):
        return []
    kinds: list[Any] = [inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD]
    if not positional:
        kinds.append(inspect.Parameter.KEYWORD_ONLY)
    return [p.name for p in parameters if p.default is p.empty and p.kind in kinds]
