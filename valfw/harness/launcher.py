"""Calls a kernel's code on tensors that are ready, whatever the kernel's form."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from valfw.backends.base import Allocations, Manner
from valfw.harness.context import CaseContext, failed
from valfw.harness.description import Infos


class Launcher:
    def __init__(
        self, context: CaseContext, infos: Infos, keywords: dict[str, Any], config: int = 0
    ) -> None:
        """A two-stage kernel is configured now, and may ask for padding in the `infos`."""
        assert context.backend
        assert context.kernel
        self._backend, kernel, signature = (
            context.backend,
            context.kernel,
            context.operator.signature,
        )
        self._outputs = signature.outputs
        # The kernel gets None for an optional input that is absent.
        self.parameters = signature.inputs if kernel.capabilities.returns else signature.tensors
        if kernel.configs:
            keywords = keywords | {"config": kernel.configs[config]}
        self._code, self._keywords = kernel.code, keywords
        if kernel.two_stage:
            self._code, self._keywords = self._configured(context, infos), {}

    def _configured(self, context: CaseContext, infos: Infos) -> Any:
        before, given = repr(infos), [*map(infos.get, self.parameters)]
        configured = context.call(lambda: self._code(*given, **self._keywords))
        if repr(infos) != before:
            raise failed("shape", f"configuring changed the descriptions {before} to {infos}")
        for name, info in infos.items():
            if not info.resizable:
                raise failed("shape", f"{name} is no longer resizable, before it is allocated")
        return configured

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
                return self._code(*map(arguments.get, self.parameters), **self._keywords)

        result = self._backend._launch(manner, call, buffers) if manner else call()
        self._backend.synchronize()
        return result

    def parts(self, result: Any, wanted: Infos) -> list[Any]:
        """Of what a function returned. The gradient of an absent input is ignored."""
        parts = list(result) if isinstance(result, tuple | list) else [result]
        if len(parts) != len(self._outputs):
            return parts
        return [part for name, part in zip(self._outputs, parts, strict=True) if name in wanted]
