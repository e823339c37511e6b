// One work-item for each element, or for each vector.

KERNEL copy(__global const T *x, long x_at, Axes x_axes,
            __global T *out, long out_at, Axes out_axes, long size) {
    long i = get_global_id(0);
    if (i < size) out[out_at + locate(&out_axes, i)] = x[x_at + locate(&x_axes, i)];
}

KERNEL add(__global const T *a, long a_at, Axes a_axes,
           __global const T *b, long b_at, Axes b_axes,
           __global T *out, long out_at, Axes out_axes, long size) {
    long i = get_global_id(0);
    if (i >= size) return;
    WORK left = LOAD(a, a_at + locate(&a_axes, i)), right = LOAD(b, b_at + locate(&b_axes, i));
    STORE(out, out_at + locate(&out_axes, i), left + right);
}

#ifndef INTEGER

#ifdef FLOAT64
#define WORK4 double4
#else
#define WORK4 float4
#endif

// The last vector of a row runs on into the padding that the host asked for.
KERNEL exp_vectors(__global const T *x, long x_at, Axes x_rows, long x_step,
                   __global T *out, long out_at, Axes out_rows, long out_step,
                   long count, long per_row) {
    long i = get_global_id(0);
    if (i >= count) return;
    long row = i / per_row, column = (i - row * per_row) * 4;
    x += x_at + locate(&x_rows, row) + column * x_step;
    out += out_at + locate(&out_rows, row) + column * out_step;
    WORK4 v = exp((WORK4)(LOAD(x, 0), LOAD(x, x_step), LOAD(x, 2 * x_step), LOAD(x, 3 * x_step)));
    STORE(out, 0, v.s0);
    STORE(out, out_step, v.s1);
    STORE(out, 2 * out_step, v.s2);
    STORE(out, 3 * out_step, v.s3);
}

KERNEL scaled_pow(__global const T *x, long x_at, Axes x_axes,
                  __global const T *y, long y_at, Axes y_axes,
                  __global T *out, long out_at, Axes out_axes, long size, WORK scale, WORK shift) {
    long i = get_global_id(0);
    if (i >= size) return;
    WORK base = scale * LOAD(x, x_at + locate(&x_axes, i)) + shift;
    STORE(out, out_at + locate(&out_axes, i), pow(base, LOAD(y, y_at + locate(&y_axes, i))));
}

#endif
