// One work-item for each output pixel.

#ifdef SINGLE

// Along one axis: the pixels of the two cells at a sample (-1 for none), and their weights.
typedef struct {
    long pixel[2];
    float weight[2];
} Sample;

// The contract rounds each step, and a fused one can pick another pixel. Not every compiler
// honours FP_CONTRACT OFF, but none fuses an fma with the sum that follows it.
float times(float a, float b) { return fma(a, b, 0.0f); }

Sample pick(float begin, float end, long size, long i, long count, float reciprocal) {
    float first = floor(times(begin, size - 1) + 0.5f), last = floor(times(end, size - 1) + 0.5f);
    float extent = fabs(last - first) + 1;
    float position = times(i, divide(extent, count, reciprocal));
    float fraction = position - floor(position);
    Sample result = {{-1, -1}, {1 - fraction, fraction}};
    for (int next = 0; next < 2; next++) {
        float cell = floor(position) + next, pixel = last < first ? first - cell : first + cell;
        if (cell < extent && pixel >= 0 && pixel < size) result.pixel[next] = (long)pixel;
    }
    return result;
}

KERNEL crop_resize(INPUT(x), long x_n, long x_h, long x_w, long x_c,
                   INPUT(boxes), long box_step, long corner_step,
                   __global const int *box_index, long index_at, int index_dtype, long index_step,
                   OUTPUT(out), long out_n, long out_h, long out_w, long out_c,
                   long pixels, long rows, long columns, long channels, long height, long width,
                   float per_height, float per_width, long bilinear, float extrapolation) {
    long id = get_global_id(0);
    if (id >= pixels) return;
    long box = id / width / height, i = id / width % height, j = id % width;
    float corners[4];
    for (int k = 0; k < 4; k++) corners[k] = LOAD(boxes, box * box_step + k * corner_step);
    Sample down = pick(corners[0], corners[2], rows, i, height, per_height);
    Sample across = pick(corners[1], corners[3], columns, j, width, per_width);
    x_at += box_index[index_at + box * index_step] * x_n;
    out_at += box * out_n + i * out_h + j * out_w;

    for (long c = 0; c < channels; c++) {
        float blend = 0;
        for (int corner = 0; corner < (bilinear ? 4 : 1); corner++) {
            long row = down.pixel[corner / 2], column = across.pixel[corner % 2];
            float value = extrapolation;
            if (row >= 0 && column >= 0) value = LOAD(x, row * x_h + column * x_w + c * x_c);
            float weight = down.weight[corner / 2] * across.weight[corner % 2];
            blend = bilinear ? blend + weight * value : value;
        }
        STORE(out, c * out_c, blend);
    }
}

#endif
