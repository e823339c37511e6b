// Convolution and pooling: one work-item for each output element. Images are seen as NCHW.

// Along one axis: the sizes of the input, the output and the window, and how the window moves.
typedef struct {
    long size, places, window, stride, padding, dilation;
} Side;

typedef struct {
    long n, c, i, j;
} Place;

Place place_of(long id, long channels, Side down, Side across) {
    long row = id / across.places, plane = row / down.places;
    Place place = {plane / channels, plane % channels, row % down.places, id % across.places};
    return place;
}

// The row or column of the image that a cell of the window at `place` covers.
long covered(Side side, long place, long cell) {
    return place * side.stride - side.padding + cell * side.dilation;
}

#ifndef INTEGER

KERNEL conv2d(INPUT(x), Strides x_strides, INPUT(weight), Strides weight_strides,
              INPUT(bias), long bias_step, OUTPUT(out), Strides out_strides,
              Side down, Side across, long size, long channels, long filters, long groups) {
    long id = get_global_id(0);
    if (id >= size) return;
    Place at = place_of(id, filters * groups, down, across);
    x_at += at.c / filters * channels * x_strides.plane;
    WORK total = 0;
    for (long u = 0; u < down.window; u++) {
        for (long v = 0; v < across.window; v++) {
            long row = covered(down, at.i, u), column = covered(across, at.j, v);
            if (row < 0 || row >= down.size || column < 0 || column >= across.size) continue;
            for (long c = 0; c < channels; c++) {
                WORK pixel = LOAD(x, offset_of(x_strides, at.n, c, row, column));
                total += pixel * LOAD(weight, offset_of(weight_strides, at.c, c, u, v));
            }
        }
    }
    total += LOAD(bias, at.c * bias_step);
    STORE(out, offset_of(out_strides, at.n, at.c, at.i, at.j), total);
}

// Where a window starts and ends in the image, and how many cells count towards a mean.
typedef struct {
    long first, last, count;
} Span;

Span span_of(Side side, long place, bool count_padding) {
    long start = covered(side, place, 0);
    // In ceil mode a window may run on past the padding, and that part never counts.
    long end = min(start + side.window, side.size + side.padding);
    long first = max(start, 0L), last = min(end, side.size);
    Span span = {first, last, count_padding ? end - start : last - first};
    return span;
}

KERNEL pool(INPUT(x), Strides x_strides, OUTPUT(out), Strides out_strides, Side down, Side across,
            long size, long channels, int average, int count_padding) {
    long id = get_global_id(0);
    if (id >= size) return;
    Place at = place_of(id, channels, down, across);
    Span rows = span_of(down, at.i, count_padding), columns = span_of(across, at.j, count_padding);
    WORK total = 0, peak = -INFINITY;
    for (long row = rows.first; row < rows.last; row++) {
        for (long column = columns.first; column < columns.last; column++) {
            WORK pixel = LOAD(x, offset_of(x_strides, at.n, at.c, row, column));
            total += pixel;
            peak = pixel > peak || isnan(pixel) ? pixel : peak;
        }
    }
    WORK result = average ? total / (rows.count * columns.count) : peak;
    STORE(out, offset_of(out_strides, at.n, at.c, at.i, at.j), result);
}

#endif
