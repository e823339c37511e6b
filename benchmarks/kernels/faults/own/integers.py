"""Kernels on integers: a quantised product, and the packing of low-bit codes."""

import numpy as np

from benchmarks.kernels.faults import fault

I32 = np.int32


def accumulate(a, b, bias, a_zero):
    """The zero point is taken out afterwards, by way of the sums of b's columns."""
    sums = np.einsum("mk,kn->mn", a.astype(I32), b.astype(I32)) - a_zero * b.sum(0, I32)
    return sums if bias is None else sums + bias


def requantize(sums, multiplier, out, *, out_zero, shift, relu, away=True, floor=None):
    scaled = sums.astype(np.int64) * multiplier
    nudge = (1 << (shift - 1)) - ((scaled < 0) & away)
    if floor is None:
        floor = out_zero if relu else -128
    out[...] = np.minimum(np.maximum(((scaled + nudge) >> shift) + out_zero, floor), 127)


@fault("int8_gemm", "saturation")
def gemm_vector_path_saturates_pairs(a, b, multiplier, bias, out, *, a_zero, bug, **scaling):
    sums, even = accumulate(a, b, bias, a_zero), a.shape[1] // 2 * 2
    if bug and len(a) == 1:  # as pmaddubsw does, on a made unsigned
        products = (a[0, :even, None].astype(I32) + 128) * b[:even]
        pairs = products[0::2] + products[1::2]
        sums += (np.clip(pairs, -32768, 32767) - pairs).sum(0, I32)
    requantize(sums, multiplier, out, **scaling)


@fault("int8_gemm", "attributes")
def gemm_zero_point_needs_a_bias(a, b, multiplier, bias, out, *, a_zero, bug, **scaling):
    # The correction is folded into the bias.
    sums = accumulate(a, b, bias, 0 if bug and bias is None else a_zero)
    requantize(sums, multiplier, out, **scaling)


@fault("int8_gemm", "rounding", subtle=True)
def gemm_negative_halves_round_up(a, b, multiplier, bias, out, *, a_zero, bug, **scaling):
    requantize(accumulate(a, b, bias, a_zero), multiplier, out, away=not bug, **scaling)


@fault("int8_gemm", "attributes")
def gemm_relu_clamps_at_code_0(a, b, multiplier, bias, out, *, a_zero, bug, **scaling):
    floor = 0 if bug and scaling["relu"] else None
    requantize(accumulate(a, b, bias, a_zero), multiplier, out, floor=floor, **scaling)


@fault("int8_gemm", "tail", sized=True)
def gemm_each_split_adds_bias(a, b, multiplier, bias, out, *, a_zero, bug, **scaling):
    sums = accumulate(a[:, :2048], b[:2048], bias, a_zero)
    for first in range(2048, len(b), 2048):
        split = slice(first, first + 2048)
        sums += accumulate(a[:, split], b[split], bias if bug else None, a_zero)
    requantize(sums, multiplier, out, **scaling)


def pack(codes, out, bits, high_first, *, masked=True, clear=True):
    if clear:
        out[...] = 0
    field = (1 << bits) - 1
    for lane in range(8 // bits):
        part = codes[:, lane :: 8 // bits].astype(np.uint8)
        place = 8 - bits * (lane + 1) if high_first else bits * lane
        target = out[:, : part.shape[1]]
        target &= 255 ^ (field << place)
        target |= (part & field if masked else part) << place


@fault("pack_codes", "saturation", dtypes=["i8"])
def pack_sign_bits_spill(codes, out, *, bits, high_first, bug):
    pack(codes, out, bits, high_first, masked=not bug)


@fault("pack_codes", "unwritten")
def pack_spare_bits_keep_old_values(codes, out, *, bits, high_first, bug):
    pack(codes, out, bits, high_first, clear=not bug)


@fault("pack_codes", "tail", dtypes=["u8"])
def pack_even_rows_run_together(codes, out, *, bits, high_first, bug):
    # Rows that end with a byte can be packed as one. Only at 4 bits do all even rows do so.
    if codes.shape[1] % (2 if bug else 8 // bits) == 0:
        stream = np.empty((1, out.size), np.uint8)
        pack(codes.reshape(1, codes.size), stream, bits, high_first)
        out[...] = stream.reshape(out.shape)
    else:
        pack(codes, out, bits, high_first)


@fault("pack_codes", "attributes", dtypes=["u8"], sized=True)
def pack_movemask_ignores_order(codes, out, *, bits, high_first, bug):
    body = codes.shape[1] // 256 * 256 if bits == 1 else 0
    pack(codes[:, :body], out[:, : body // 8], bits, high_first and not bug)
    pack(codes[:, body:], out[:, body // 8 :], bits, high_first)
