// Kernels for contiguous tensors. With `faulty`, each makes a slip that is usual for its dtype.

// The fnuz kinds have a bias of 8, and e4m3fn one of 7.
__kernel void from_e4m3(__global const uchar *x, long x_at, __global float *out, long out_at,
                        int faulty) {
    int i = get_global_id(0), bits = x[x_at + i], bias = faulty ? 8 : 7;
    int exponent = bits >> 3 & 15, significand = (bits & 7) + (exponent ? 8 : 0);
    float size = ldexp((float)significand, max(exponent, 1) - bias - 3);
    out[out_at + i] = (bits & 127) == 127 ? NAN : bits & 128 ? -size : size;
}

// One work-item for each byte of the output. `width` counts elements.
__kernel void to_i4(__global const uchar *x, long x_at, __global uchar *out, long out_at,
                    int width, int faulty) {
    int i = get_global_id(0), bytes = (width + 1) / 2, column = i % bytes * 2;
    x += x_at + i / bytes * width + column;
    int first = x[0], second = column + 1 < width ? x[1] : 0;
    out[out_at + i] = faulty ? first << 4 | second : second << 4 | first;
}

__kernel void from_i4(__global const uchar *x, long x_at, __global float *out, long out_at,
                      int width, int faulty) {
    int i = get_global_id(0), column = i % width;
    int pair = x[x_at + i / width * ((width + 1) / 2) + column / 2];
    int nibble = column % 2 ? pair >> 4 : pair & 15;
    out[out_at + i] = nibble < 8 || faulty ? nibble : nibble - 16;
}

// A comparison of vectors gives -1 for true, which is no bool.
__kernel void less(__global const float *a, long a_at, __global const float *b, long b_at,
                   __global char *out, long out_at, int faulty) {
    int i = get_global_id(0), holds = a[a_at + i] < b[b_at + i];
    out[out_at + i] = faulty ? -holds : holds;
}

__kernel void add_qu8(__global const uchar *a, long a_at, __global const uchar *b, long b_at,
                      __global uchar *out, long out_at, float a_scale, int a_zero,
                      float b_scale, int b_zero, float out_scale, int out_zero, int faulty) {
    int i = get_global_id(0);
    float sum = (a[a_at + i] - a_zero) * a_scale + (b[b_at + i] - b_zero) * b_scale;
    float steps = sum / out_scale + out_zero;
    out[out_at + i] = faulty ? convert_uchar_sat(steps) : convert_uchar_sat_rte(steps);
}
