"""Which way a kernel went: the branches of its Python code, and the Triton kernels it launched."""

import dis
import inspect
import os
import sys
import zlib
from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from types import CodeType, FrameType
from typing import Any

from valfw.errors import is_library, is_own

# Each instruction costs a call in Python, so a kernel that loops is followed only this far.
_INSTRUCTIONS = 5000
# What runs on top of these is no kernel's own code, even where one of their functions is a kernel.
_FRAMEWORKS = ("numpy", "torch", "numba", "triton", "jax", "cupy", *sys.stdlib_module_names)


class Tracer:
    """For the calls of one case. It follows instructions, since `a and b` is one line."""

    def __init__(self, kernel: Callable[..., Any]) -> None:
        self._package = _package_of(kernel)
        self._left = _INSTRUCTIONS
        # A function, the offset of a conditional jump in it, and whether that was taken.
        self._jumps: set[tuple[str, int, bool]] = set()
        # The functions that were called, and the kernels that were launched.
        self._calls: set[str] = set()
        self._outer: Any = None

    def __enter__(self) -> None:
        if (hooks := _launch_hooks()) is not None:
            hooks.add(self._launched)
        self._outer = sys.gettrace()
        if self._left > 0:
            # Python 3.12 reports instructions only if some frame has asked for them by now.
            sys._getframe().f_trace_opcodes = True
            sys.settrace(self._called)

    def __exit__(self, *_: object) -> None:
        sys.settrace(self._outer)
        if (hooks := _launch_hooks()) is not None:
            hooks.remove(self._launched)

    def branches(self) -> frozenset[int]:
        """As `Outcome.branches` has them. A call has no other way to go, so it counts as both."""
        calls = [(name, -1, taken) for name in self._calls for taken in (False, True)]
        return frozenset(
            2 * zlib.crc32(ascii((name, offset)).encode()) + taken
            for name, offset, taken in (*self._jumps, *calls)
        )

    def _launched(self, metadata: Any) -> None:
        """Each specialisation is a function of its own on the device."""
        launch = metadata.get()
        self._calls.add(_specialisation(launch["name"], launch["function"]))

    def _called(self, frame: FrameType, _event: str, _argument: object) -> Any:
        if self._left <= 0 or not _is_kernels(frame.f_code.co_filename, self._package):
            return None
        name, forks = _forks(frame.f_code, frame.f_code.co_filename)
        self._calls.add(name)
        frame.f_trace_lines, frame.f_trace_opcodes = False, True
        previous = -1

        def step(frame: FrameType, _event: str, _argument: object) -> Any:
            nonlocal previous
            if previous in forks:
                self._jumps.add((name, previous, frame.f_lasti != forks[previous]))
            previous = frame.f_lasti
            self._left -= 1
            if self._left <= 0:
                frame.f_trace_opcodes = False
            return step

        return step


@cache
def _forks(code: CodeType, file: str) -> tuple[str, dict[int, int]]:
    """A function's name, and for each conditional jump its offset and that of what follows it.

    The name has no folder, so that a search takes the same course wherever the project lies.
    """
    forks: dict[int, int] = {}
    offsets: list[int] = []
    for instruction, following in pairwise(dis.get_instructions(code)):
        # A long jump is reported at the prefix that extends its argument.
        offsets.append(instruction.offset)
        if "_IF_" in instruction.opname or instruction.opname == "FOR_ITER":
            forks[offsets[0]] = following.offset
        if instruction.opname != "EXTENDED_ARG":
            offsets.clear()
    return f"{os.path.basename(file)}:{code.co_firstlineno}:{code.co_name}", forks


@cache
def _is_kernels(file: str, package: str) -> bool:
    """The user's files, the built-in kernels, and the installed package that has the kernel."""
    if is_own(file):
        return False
    return not is_library(file) or f"/{package}/" in file or "/valfw/kernels/" in file


def _package_of(kernel: Any) -> str:
    while isinstance(kernel, partial):
        kernel = kernel.func
    package = str(getattr(inspect.unwrap(kernel), "__module__", "")).partition(".")[0]
    return "" if package in _FRAMEWORKS else package


def _launch_hooks() -> Any:
    """Triton's chain of them, if the kernel has imported a Triton that has one."""
    runtime = getattr(sys.modules.get("triton.knobs"), "runtime", None)
    hooks = getattr(runtime, "launch_enter_hook", None)
    return hooks if hasattr(hooks, "add") else None


_handles: dict[str, list[object]] = {}


def _specialisation(name: str, handle: object) -> str:
    """Numbered as they appear, since a handle differs from one process to the next."""
    handles = _handles.setdefault(name, [])
    if handle not in handles:
        handles.append(handle)
    return f"{name} {handles.index(handle)}"
