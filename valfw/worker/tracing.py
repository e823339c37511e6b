"""Which way a kernel went: the branches of its Python code, and the Triton kernels it launched."""

import dis
import inspect
import sys
import zlib
from collections.abc import Callable
from functools import cache, partial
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
        self._jumps: set[tuple[str, int, int]] = set()
        self._launches: set[str] = set()
        self._outer: Any = None

    def __enter__(self) -> None:
        if hooks := _launch_hooks():
            hooks.add(self._launched)
        self._outer = sys.gettrace()
        if self._left > 0:
            # Python 3.12 reports instructions only if some frame has asked for them by now.
            sys._getframe().f_trace_opcodes = True
            sys.settrace(self._called)

    def __exit__(self, *_: object) -> None:
        sys.settrace(self._outer)
        if hooks := _launch_hooks():
            hooks.remove(self._launched)

    def branches(self) -> frozenset[int]:
        return frozenset(zlib.crc32(ascii(b).encode()) for b in (*self._jumps, *self._launches))

    def _launched(self, metadata: Any) -> None:
        """Each specialisation is a function of its own on the device."""
        launch = metadata.get()
        self._launches.add(_specialisation(launch["name"], launch["function"]))

    def _called(self, frame: FrameType, _event: str, _argument: object) -> Any:
        if self._left <= 0 or not _is_kernels(frame.f_code.co_filename, self._package):
            return None
        name, forks = _forks(frame.f_code, frame.f_code.co_filename)
        self._jumps.add((name, -1, -1))
        frame.f_trace_lines, frame.f_trace_opcodes = False, True
        previous = -1

        def step(frame: FrameType, _event: str, _argument: object) -> Any:
            nonlocal previous
            if previous in forks:
                self._jumps.add((name, previous, frame.f_lasti))
            previous = frame.f_lasti
            self._left -= 1
            if self._left <= 0:
                frame.f_trace_opcodes = False
            return step

        return step


@cache
def _forks(code: CodeType, file: str) -> tuple[str, frozenset[int]]:
    """A function's name, and the offsets of its conditional jumps. Code in two files is equal."""
    forks: set[int] = set()
    prefixes: list[int] = []
    for instruction in dis.get_instructions(code):
        # A long jump is reported at the prefix that extends its argument.
        prefixes.append(instruction.offset)
        if "_IF_" in instruction.opname or instruction.opname == "FOR_ITER":
            forks.update(prefixes)
        if instruction.opname != "EXTENDED_ARG":
            prefixes.clear()
    return f"{file}:{code.co_firstlineno}:{code.co_name}", frozenset(forks)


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
