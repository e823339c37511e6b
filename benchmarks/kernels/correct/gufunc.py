"""numba's `guvectorize`, with a cache that several processes can fill."""

import fcntl

from numba import guvectorize


def gufunc(signatures, layout, **options):
    def compile_alone(loop):
        # numba caches the loop and its wrapper apart. A pair that two processes wrote crashes.
        with open(__file__) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return guvectorize(signatures, layout, cache=True, **options)(loop)

    return compile_alone
