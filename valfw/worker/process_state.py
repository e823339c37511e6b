"""What a backend may change for the whole process: floating-point modes, and the working folder.

If flush-to-zero leaked out of a kernel, the reference would flush too, and agree with it.
"""

import ctypes
import os
from contextlib import suppress

_libm = ctypes.CDLL(None)  # the interpreter links the C maths library


class ProcessState:
    """That in force now. `with` brings it back for a while, and then that of `outer`."""

    def __init__(self, outer: "ProcessState | None" = None) -> None:
        self._outer = outer or self
        self._modes = ctypes.create_string_buffer(256)
        self._folder = os.curdir
        self._record()

    def __enter__(self) -> None:
        self._switch_from(self._outer)

    def __exit__(self, *_: object) -> None:
        self._record()
        self._outer._switch_from(self)

    def restore(self) -> None:
        self._switch_from(ProcessState())

    def _switch_from(self, present: "ProcessState") -> None:
        _libm.fesetenv(self._modes)
        if self._folder != present._folder:
            with suppress(OSError):  # a backend may have removed its own
                os.chdir(self._folder)

    def _record(self) -> None:
        _libm.fegetenv(self._modes)
        try:
            self._folder = os.getcwd()
        except OSError:
            self._folder = os.curdir
