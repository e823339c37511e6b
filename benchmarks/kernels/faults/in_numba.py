"""Faults in compiled loops, where nothing checks an index."""

import numpy as np
from numba import njit, prange

from benchmarks.kernels import plain
from benchmarks.kernels.faults import DENSE, DENSE_F32, fault
from benchmarks.kernels.plain import F32

compiled = njit(cache=True, error_model="numpy")


def rows(x):
    return x.reshape(int(np.prod(x.shape[:-1])), x.shape[-1])


def along(axis, x, out, loop, bug):
    """Run a loop over rows on any axis."""
    x = np.moveaxis(x, axis, -1).copy()
    result = np.empty_like(x)
    loop(rows(x), rows(result), bug)
    np.moveaxis(out, axis, -1)[...] = result


@compiled
def _tanh(x, out, bug):
    body = x.size // 4 * 4
    for i in range(0, x.size if bug else body, 4):
        for lane in range(4):
            out[i + lane] = np.tanh(x[i + lane])
    for i in range(body, x.size):
        out[i] = np.tanh(x[i])


@fault("tanh", "stray write", **DENSE_F32)
def numba_tanh_unrolls_past_the_end(x, out, *, bug):
    _tanh(x.reshape(-1), out.reshape(-1), bug)


@compiled
def _softmax(x, out, bug):
    for r in range(x.shape[0]):
        n, top, total = x.shape[1], F32(-np.inf), F32(0)
        for i in range(n // 8 * 8 if bug and n > 8 else n):
            top = max(top, x[r, i])
        for i in range(n):
            out[r, i] = np.exp(x[r, i] - top)
            total += out[r, i]
        out[r] /= total


@fault("softmax", "tail", dtypes=["f32"])
def numba_softmax_maximum_skips_the_tail(x, out, *, axis, bug):
    along(axis, x, out, _softmax, bug)


@compiled
def _matmul(a, b, out, bug):
    for batch in range(len(out)):
        for start in range(0, max(a.shape[2], 1), 256):
            for i, j in np.ndindex(*out.shape[1:]):
                # The first panel of K stores and the others add: here only the second does.
                total = out[batch, i, j] if (start == 256 if bug else start > 0) else F32(0)
                for k in range(start, min(start + 256, a.shape[2])):
                    total += a[batch, i, k] * b[batch, k, j]
                out[batch, i, j] = total


@fault("matmul", "tail", sized=True, **DENSE_F32)
def numba_matmul_third_panel_overwrites(a, b, out, *, bug):
    batch = out.shape[:-2]
    a, b = (np.broadcast_to(t, batch + t.shape[-2:]).copy() for t in (a, b))
    _matmul(*(t.reshape(int(np.prod(batch)), *t.shape[-2:]) for t in (a, b, out)), bug)


@njit(cache=True, parallel=True)
def _sum(terms, out, bug):
    scratch = np.empty_like(terms)
    for r in prange(len(terms)):
        slot = 0 if bug else np.int64(r)  # one staging row, shared by the threads
        for i in range(terms.shape[1]):
            scratch[slot, i] = terms[r, i]
        total = F32(0)
        for i in range(terms.shape[1]):
            total += scratch[slot, i]
        out[r] = total


@fault("reduce_sum", "race", sized=True, steady=False, **DENSE_F32)
def numba_reduce_sum_shares_its_scratch(x, out, *, axes, keepdims, bug):
    _sum(rows(plain.terms(x, axes)).copy(), out.reshape(-1), bug)


@njit(cache=True, fastmath=True)
def _argmax_fastmath(x, out):
    for r in range(len(x)):
        best = 0
        for i in range(x.shape[1]):
            if not np.isnan(x[r, best]) and (np.isnan(x[r, i]) or x[r, i] > x[r, best]):
                best = i
        out[r] = best


_argmax = njit(_argmax_fastmath.py_func)


@fault("argmax", "special", **DENSE_F32)
def numba_argmax_fastmath(x, out, *, axis, bug):
    (_argmax_fastmath if bug else _argmax)(rows(np.moveaxis(x, axis, -1)).copy(), out.reshape(-1))


@compiled
def _quantize(x, out, scale, zero_point, low, high, bug):
    for i in range(x.size):
        step = x[i] / scale
        rounded = np.floor(step + F32(0.5)) if bug and step < 0 else np.rint(step)
        out[i] = min(max(rounded + zero_point, low), high)


@fault("quantize", "rounding", **DENSE_F32)
def numba_quantize_negative_ties_go_up(x, out, *, scale, zero_point, to, bug):
    limits = np.iinfo(to).min, np.iinfo(to).max
    _quantize(x.reshape(-1), out.reshape(-1), F32(scale), zero_point, *limits, bug)


@compiled
def _max_pool(x, out, window, stride, padding, bug):
    for n, c, i, j in np.ndindex(*out.shape):
        top, left, best = i * stride[0] - padding[0], j * stride[1] - padding[1], -128
        # Without the clamp, numba wraps a negative index round to the far edge.
        for v in range(max(top, 0), min(top + window[0], x.shape[2])):
            for u in range(left if bug else max(left, 0), min(left + window[1], x.shape[3])):
                best = max(best, x[n, c, v, u])
        out[n, c, i, j] = best


@fault("max_pool2d", "attributes", dtypes=["i8"], layouts=["NCHW"], **DENSE)
def numba_max_pool2d_wraps_round(x, out, *, window, stride, padding, layout, bug):
    _max_pool(x, out, window, stride, padding, bug)


@compiled
def _layer_norm(x, weight, bias, out, epsilon, bug):
    n = x.shape[1]
    for r in range(len(x)):
        d = x[r] - x[r].sum() / n
        variance = (d * d).sum() / (n - 1 if bug and n > 256 else n)
        out[r] = d / np.sqrt(variance + epsilon) * weight + bias


@fault("layer_norm", "tail", dtypes=["f64"], sized=True, **DENSE)
def numba_layer_norm_long_rows_are_unbiased(x, weight, bias, out, *, epsilon, bug):
    _layer_norm(rows(x), weight, bias, rows(out), epsilon, bug)


@compiled
def _mul(a, b, out, bug):
    share = out.size // 6 if bug and out.size >= 1024 else -(-out.size // 6)
    for worker in range(6):
        for i in range(worker * share, min((worker + 1) * share, out.size)):
            out[i] = a[i] * b[i]


@fault("mul", "tail", dtypes=["i32"], sized=True, **DENSE)
def numba_mul_shares_round_down(a, b, out, *, bug):
    _mul(*(np.broadcast_to(t, out.shape).flatten() for t in (a, b)), out.reshape(-1), bug)
