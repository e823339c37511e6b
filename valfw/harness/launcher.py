"""Calls a kernel's code on tensors that are ready, whatever the kernel's form."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

from valfw.backends.base import Allocations, Manner
from valfw.harness.context import CaseContext, failed
from valfw.harness.data import data_for
from valfw.harness.description import Description, Infos
from valfw.tensors.dtypes import Tensors


class Launcher:
    def __init__(
        self,
        context: CaseContext,
        infos: Infos,
        keywords: dict[str, Any],
        constants: Tensors,
        config: int = 0,
    ) -> None:
        """A two-stage kernel is configured now, and may ask for padding in the `infos`.

        `constants` are the inputs whose values it asks for, as they lie in memory.
        """
        assert context.backend
        assert context.kernel
        kernel, signature = context.kernel, context.operator.signature
        self._backend, self._outputs = context.backend, signature.outputs
        self.constants = constants
        # The kernel gets None for an optional input that is absent.
        self.parameters = signature.inputs if kernel.capabilities.returns else signature.tensors
        if kernel.configs:
            keywords = keywords | {"config": kernel.configs[config]}
        self._code, self._keywords = kernel.code, keywords
        if kernel.two_stage:
            self._code, self._keywords = self._configured(context, infos), {}

    def _configured(self, context: CaseContext, infos: Infos) -> Any:
        for name, values in self.constants.items():
            infos[name].values = values.copy()
        before, given = repr(infos), [*map(infos.get, self.parameters)]
        configured = context.call(lambda: self._code(*given, **self._keywords))
        if repr(infos) != before:
            raise failed("shape", f"configuring changed the descriptions {before} to {infos}")
        for name, info in infos.items():
            if not info.resizable:
                raise failed("shape", f"{name} is no longer resizable, before it is allocated")
        return configured

    def bound(self, arguments: Mapping[str, Any]) -> Callable[[], Any]:
        """The bare call, with nothing of valfw's in it."""
        return partial(self._code, *map(arguments.get, self.parameters), **self._keywords)

    def launch(
        self,
        arguments: Mapping[str, Any],
        allocations: Allocations | None = None,
        manner: Manner | None = None,
        buffers: Sequence[Any] = (),
    ) -> Any:
        """What the kernel returns, once the device is done. A `manner` needs the `buffers`."""

        def call() -> Any:
            with allocations or nullcontext():
                return self.bound(arguments)()

        result = self._backend._launch(manner, call, buffers) if manner else call()
        self._backend.synchronize()
        return result

    def parts(self, result: Any, wanted: Infos) -> list[Any]:
        """Of what a function returned. The gradient of an absent input is ignored."""
        parts = list(result) if isinstance(result, tuple | list) else [result]
        if len(parts) != len(self._outputs):
            return parts
        return [part for name, part in zip(self._outputs, parts, strict=True) if name in wanted]


def first_constants(context: CaseContext, description: Description) -> Tensors:
    """Those of the case's first values, or zeros for a row that the operator refuses."""
    assert context.kernel
    names = [name for name in context.kernel.constants if name in description.inputs]
    if not names:
        return {}
    if description.binding.refusal():
        inputs = {n: np.zeros(i.shape, i.dtype) for n, i in description.real_inputs.items()}
    else:
        inputs = data_for(description, context.case.seed, context.kernel.limits).first.inputs
    return {name: description.to_physical(name, inputs[name]) for name in names}
