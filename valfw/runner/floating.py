"""The processor's floating-point modes, which a kernel or a -ffast-math library may change.

If flush-to-zero leaked out of a kernel, the reference would flush too, and agree with it.
"""

import ctypes

_libm = ctypes.CDLL(None)  # the interpreter links the C maths library


class Modes:
    def __init__(self) -> None:
        self._state = ctypes.create_string_buffer(256)
        self.save()

    def save(self) -> None:
        _libm.fegetenv(self._state)

    def restore(self) -> None:
        _libm.fesetenv(self._state)
