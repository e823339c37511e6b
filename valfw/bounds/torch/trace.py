"""Traces a PyTorch function down to a graph of the operators in `operations.py`."""

import logging
import operator
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import torch
from torch import Tensor, fx
from torch.fx.experimental.proxy_tensor import make_fx
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from valfw.bounds.torch.attention import attention, rewrite_softmax_backward
from valfw.bounds.torch.decompositions import decompositions
from valfw.bounds.torch.operations import KNOWN, name_of
from valfw.errors import Untracked, text_of, users_line

Function = Callable[..., Sequence[Tensor]]

_SOFTMAX_BACKWARD = torch.ops.aten._softmax_backward_data.default
_ASSERTING = ("_assert_async", "_assert_tensor_metadata", "_assert_scalar")


class _Formulas(TorchFunctionMode):
    """Any such mode also turns off the fused paths of torch's transformer modules."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.nn.functional.scaled_dot_product_attention:
            return attention(*args, **(kwargs or {}))
        if func is torch.nn.functional.multi_head_attention_forward:
            # It calls the above, but would do so with this mode set aside.
            kwargs = (kwargs or {}) | {"need_weights": True}
        return func(*args, **(kwargs or {}))


@contextmanager
def unfused() -> Iterator[None]:
    """Has torch take its plain formulas, where a library's kernel would hide them."""
    with (
        warnings.catch_warnings(action="ignore"),
        _Formulas(),
        torch.backends.cudnn.flags(enabled=False),
        torch.backends.mkldnn.flags(enabled=False),
    ):
        yield


def trace(function: Function, examples: Sequence[Tensor]) -> fx.GraphModule:
    """The examples' values play no part. Raises Untracked."""

    def plainly(*tensors: Tensor) -> Sequence[Tensor]:
        with unfused():
            return function(*tensors)

    table = decompositions()
    try:
        graph = _traced(
            plainly, examples, {op: f for op, f in table.items() if op != _SOFTMAX_BACKWARD}
        )
        if any(_mutates(node) for node in graph.graph.nodes):
            graph = _traced(torch.func.functionalize(graph), examples, {})
        if any(node.target in table and name_of(node) not in KNOWN for node in _calls(graph)):
            rewrite_softmax_backward(graph.graph)
            graph = _traced(fx.Interpreter(graph).run, examples, table)
    except Exception as error:
        line = users_line(traceback.extract_tb(error.__traceback__))
        raise Untracked(_cause(error), line) from error
    for node in _calls(graph):
        if name_of(node) in _ASSERTING:
            graph.graph.erase_node(node)
    graph.graph.eliminate_dead_code(lambda node: node.op in ("placeholder", "output"))
    for node in _calls(graph):
        if node.target is not operator.getitem and name_of(node) not in KNOWN:
            line = _line_of(node.target, plainly, examples)
            raise Untracked(f"it calls {name_of(node)}, for which there is no rule", line)
    return graph


def _traced(
    function: Function, examples: Sequence[Tensor], table: dict[Any, Any]
) -> fx.GraphModule:
    def flat(tensors: list[Tensor]) -> list[Tensor]:
        return list(function(*tensors))

    tracer = make_fx(flat, table, tracing_mode="fake", _allow_non_fake_inputs=True)
    with _without_logged_errors():
        graph = tracer(list(examples))
    graph.graph.set_codegen(fx.graph.CodeGen())  # it is to take its tensors one by one
    graph.recompile()
    return graph


@contextmanager
def _without_logged_errors() -> Iterator[None]:
    """torch logs a traceback for a shape that does not fit, which valfw may try on purpose."""
    logger = logging.getLogger("torch._subclasses.fake_tensor")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


def _calls(graph: fx.GraphModule) -> list[fx.Node]:
    return [node for node in graph.graph.nodes if node.op == "call_function"]


def _mutates(node: fx.Node) -> bool:
    schema = getattr(node.target, "_schema", None)
    return bool(schema and schema.is_mutable)


def depends_on_values(error: Exception) -> bool:
    """Whether tensors without values are why a function raised this."""
    kind, text = type(error).__name__, text_of(error)
    return (
        "DataDependent" in kind
        or "Dynamic" in kind
        or "data-dependent" in text
        or "subclass" in text
    )


def _cause(error: Exception) -> str:
    if depends_on_values(error):
        return "its steps or shapes depend on the values of a tensor"
    first_line = text_of(error).strip().partition("\n")[0]
    return f"it cannot be traced ({type(error).__name__}: {first_line:.120})"


def _line_of(target: Any, function: Function, examples: Sequence[Tensor]) -> str:
    """Where the function calls an operator. A graph keeps no lines, so it is traced once more."""
    lines = []

    class Finder(TorchDispatchMode):
        def __torch_dispatch__(
            self, func: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            if func.overloadpacket is getattr(target, "overloadpacket", None):
                lines.append(users_line(traceback.extract_stack()))
            return func(*args, **(kwargs or {}))

    def watched(*tensors: Tensor) -> Sequence[Tensor]:
        with Finder():
            return function(*tensors)

    with suppress(Exception):
        _traced(watched, examples, {})
    return lines[0] if lines else ""
