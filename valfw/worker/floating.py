"""The processor's floating-point modes, which a kernel or a -ffast-math library may change.

If flush-to-zero leaked out of a kernel, the reference would flush too, and agree with it.
"""

import ctypes

_libm = ctypes.CDLL(None)  # the interpreter links the C maths library


class Modes:
    """Those in force now. `with` brings them back for a while, and then those of `outer`."""

    def __init__(self, outer: "Modes | None" = None) -> None:
        self._outer = outer or self
        self._state = ctypes.create_string_buffer(256)
        _libm.fegetenv(self._state)

    def __enter__(self) -> None:
        self.restore()

    def __exit__(self, *_: object) -> None:
        _libm.fegetenv(self._state)
        self._outer.restore()

    def restore(self) -> None:
        _libm.fesetenv(self._state)
