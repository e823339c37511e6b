"""OpenCL C files: built when first launched, and called with Python values."""

import json
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from valfw.backends.base import View
from valfw.backends.opencl_device import pyopencl

Size = int | Sequence[int]
Defines = tuple[tuple[str, object], ...]

SCALARS = {
    "char": np.int8,
    "uchar": np.uint8,
    "short": np.int16,
    "ushort": np.uint16,
    "int": np.int32,
    "uint": np.uint32,
    "long": np.int64,
    "ulong": np.uint64,
    "float": np.float32,
    "double": np.float64,
}


class Program:
    """What `OpenCLBackend.program` returns."""

    def __init__(
        self, paths: Sequence[Path], queue: Callable[[], Any], options: Sequence[str] = ()
    ) -> None:
        self.paths = paths
        self.options = tuple(options)
        self._queue = queue
        # A failed build leaves its message here, so that it is not tried again for each case.
        self._builds: dict[Defines, Any] = {}
        self._kernels: dict[tuple[str, Defines], tuple[Any, list[Any]]] = {}
        self._widths: dict[Any, list[int]] = {}

    def launch(
        self,
        name: str,
        global_size: Size,
        local_size: Size | None,
        *args: Any,
        defines: Mapping[str, object] | None = None,
    ) -> None:
        """Enqueue a kernel, with the global size rounded up to the local size, unless it is 0.

        A `View` fills two parameters: its buffer, and its offset in elements. A Python number
        takes the type of its parameter. Anything else goes to pyopencl as it is.
        """
        kernel, scalars = self._kernel(name, tuple(sorted((defines or {}).items())))
        values = list(_expand(args))
        if len(values) != len(scalars):
            raise TypeError(
                f"kernel {name} has {len(scalars)} parameters, but got {len(values)} values "
                "(a tensor gives two: its buffer and its offset)"
            )
        sizes, local = _axes(global_size), None
        if local_size is not None:
            local = _axes(local_size)
            sizes = tuple(size + -size % step for size, step in zip(sizes, local, strict=True))
        if all(sizes):
            values = [*map(_convert, values, scalars)]
            self._declare_widths(kernel, values)
            kernel(self._queue(), sizes, local, *values)

    def _declare_widths(self, kernel: Any, values: list[Any]) -> None:
        # Unless told which values are plain bytes, pyopencl spends 15 microseconds on each.
        widths = [v.nbytes if isinstance(v, np.generic | np.ndarray) else 0 for v in values]
        if self._widths.get(kernel) != widths:
            kernel.set_scalar_arg_dtypes([np.dtype(f"V{n}") if n else None for n in widths])
            self._widths[kernel] = widths

    def _kernel(self, name: str, defines: Defines) -> tuple[Any, list[Any]]:
        if (name, defines) not in self._kernels:
            if defines not in self._builds:
                self._builds[defines] = self._build(defines)
            program = self._builds[defines]
            if isinstance(program, str):
                raise RuntimeError(program)
            if name not in (names := program.kernel_names.split(";")):
                raise RuntimeError(f"{self} has no kernel {name!r}, only {', '.join(names)}")
            kernel = pyopencl().Kernel(program, name)
            scalars = [_scalar(kernel, index) for index in range(kernel.num_args)]
            self._kernels[name, defines] = kernel, scalars
        return self._kernels[name, defines]

    def _build(self, defines: Defines) -> Any:
        """The built program, or else the message that says why there is none."""
        cl, queue = pyopencl(), self._queue()
        macros = "".join(f"#define {name} {value}\n" for name, value in defines)
        program = cl.Program(queue.context, macros + "".join(map(_source, self.paths)))
        with warnings.catch_warnings(action="ignore"):
            # A query before the build makes pyopencl skip its cache of binaries, which keeps
            # neither the log nor the parameters' types. Drivers have caches of their own.
            program.get_info(cl.program_info.NUM_DEVICES)
            try:
                return program.build(["-cl-kernel-arg-info", *self.options])
            except cl.Error as error:
                log = program.get_build_info(queue.device, cl.program_build_info.LOG)
                given = f" with {' '.join(self.options)}" if self.options else ""
                return f"{self} does not build{given}:\n{log.strip() or error}"

    def __str__(self) -> str:
        return " + ".join(map(str, self.paths))


def _source(path: Path) -> str:
    # Headers get their full paths, since drivers cannot take a folder with a space after -I.
    def include(match: re.Match[str]) -> str:
        header = path.parent / match[1]
        return f'#include "{header}"' if header.is_file() else match[0]

    text = re.sub(r'#[ \t]*include[ \t]*"(.+?)"', include, path.read_text("utf-8-sig", "replace"))
    # With #line the compiler's log names this file, and not a temporary copy.
    return f"#line 1 {json.dumps(str(path), ensure_ascii=False)}\n{text}\n"


def _axes(size: Size) -> tuple[int, ...]:
    return tuple(map(int, size)) if isinstance(size, Sequence) else (int(size),)


def _expand(args: Sequence[Any]) -> Iterator[Any]:
    for arg in args:
        yield from (arg.buffer, arg.element_offset) if isinstance(arg, View) else (arg,)


def _scalar(kernel: Any, index: int) -> Any:
    """The NumPy type of a parameter, or None where the driver names no built-in scalar."""
    cl = pyopencl()
    try:
        name = kernel.get_arg_info(index, cl.kernel_arg_info.TYPE_NAME)
    except cl.Error:
        return None
    return SCALARS.get(name.replace("unsigned ", "u"))


def _convert(value: Any, scalar: Any) -> Any:
    if isinstance(value, np.generic) or not isinstance(value, int | float):
        return value
    return (scalar or (np.int64 if isinstance(value, int) else np.float32))(value)
