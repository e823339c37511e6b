// exp, four elements for each work-item.
__kernel void exp4(__global const float *x, long x_offset,
                   __global float *out, long out_offset, int n) {
    int i = 4 * get_global_id(0);
    x += x_offset;
    out += out_offset;
    // The bug: only a vector's first element is checked. Every result is right, but the last
    // vector overwrites up to three elements after the output.
    if (i < n) vstore4(exp(vload4(0, x + i)), 0, out + i);
}
