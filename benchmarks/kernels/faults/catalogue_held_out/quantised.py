"""Float operators on qu8 and qi8 tensors."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_held_out.common import (
    F32,
    as_rows,
    load,
    nchw,
    window_counts,
    window_sums,
)

BYTES = ["qu8", "qi8"]


def parameters(quant, rank):
    shape = [-1 if axis == quant.axis else 1 for axis in range(rank)]
    return (np.asarray(p, F32).reshape(shape) for p in (quant.scale, quant.zero_point))


def real(codes, quant):
    scale, zero_point = parameters(quant, codes.ndim)
    return (load(codes) - zero_point) * scale


def store(out, numbers, quant, rounding=np.rint):
    scale, zero_point = parameters(quant, out.ndim)
    limits = np.iinfo(out.dtype)
    out[...] = np.clip(rounding(numbers / scale) + zero_point, limits.min, limits.max)


def per_tensor(quant):
    return all(q.axis is None for q in quant.values())


@fault("sub", "degenerate", dtypes=BYTES)
def quantised_reversed_sub_keeps_parameters(a, b, out, *, quant, bug):
    # A scalar on the left goes to the kernel for a scalar on the right.
    swapped = bug and a.size == 1 < b.size and per_tensor(quant)
    of_a, of_b = (quant[name] for name in ("ba" if swapped else "ab"))
    store(out, real(a, of_a) - real(b, of_b), quant["out"])


@fault("maximum", "attributes", dtypes=BYTES)
def quantised_maximum_compares_codes(a, b, out, *, quant, bug):
    x, y = real(a, quant["a"]), real(b, quant["b"])
    store(out, np.where(a > b if bug else x > y, x, y), quant["out"])


@fault("hard_swish", "saturation", dtypes=BYTES)
def quantised_table_lacks_last_entry(x, out, *, quant, bug):
    y = real(x, quant["x"])
    store(out, y * np.clip(y + 3, 0, 6) / 6, quant["out"])
    if bug:
        out[x == np.iinfo(x.dtype).max] = 0


@fault("elu", "rounding", dtypes=BYTES, subtle=True)
def quantised_elu_adds_half_and_truncates(x, out, *, alpha, quant, bug):
    y = real(x, quant["x"])
    rounding = (lambda steps: np.trunc(steps + F32(0.5))) if bug else np.rint
    store(out, np.where(y > 0, y, F32(alpha) * np.expm1(y)), quant["out"], rounding)


@fault("reduce_mean", "rounding", dtypes=BYTES, subtle=True)
def quantised_mean_rounded_before_rescaling(x, out, *, axes, keepdims, quant, bug):
    rows = as_rows(real(x, quant["x"]), axes)
    means = rows.sum(1) / F32(rows.shape[1])
    if bug and quant["x"].axis is None:
        step = F32(quant["x"].scale)
        means = np.rint(means / step) * step
    store(out, means.reshape(out.shape), quant["out"])


@fault("concat", "attributes", dtypes=BYTES)
def quantised_concat_copies_when_scales_match(a, b, c, out, *, axis, quant, bug):
    parts = []
    for name, codes in zip("abc", (a, b, c), strict=True):
        if codes is not None:
            copied = bug and per_tensor(quant) and quant[name].scale == quant["out"].scale
            parts.append(real(codes, quant["out" if copied else name]))
    store(out, np.concatenate(parts, axis), quant["out"])


@fault("avg_pool2d", "attributes", dtypes=BYTES)
def quantised_pool_pads_with_code_zero(
    x, out, *, window, stride, padding, ceil_mode, count_include_pad, layout, quant, bug
):
    y = nchw(real(x, quant["x"]), layout)
    geometry = nchw(out, layout).shape[2:], window, stride, padding
    border = (
        real(np.zeros(()), quant["x"]) if bug and count_include_pad and per_tensor(quant) else 0
    )
    means = window_sums(y, *geometry, border) / window_counts(y, *geometry, count_include_pad)
    store(out, means.transpose(0, 2, 3, 1) if layout == "NHWC" else means, quant["out"])


@fault("linear", "tail", dtypes=BYTES)
def quantised_linear_corrects_for_padded_depth(x, weight, bias, out, *, quant, bug):
    of_x, of_weight = quant["x"], quant["weight"]
    sums = real(x, of_x) @ real(weight, of_weight).T
    if bug and of_x.axis is None and of_weight.axis in (None, 0):
        # The term K * zero point * zero point takes K as packed, in fours.
        extra = -x.shape[-1] % 4 * of_x.scale * of_weight.scale
        sums += np.asarray(extra * of_x.zero_point * of_weight.zero_point, F32)
    store(out, sums if bias is None else sums + real(bias, quant["bias"]), quant["out"])
