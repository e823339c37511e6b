// One work-item for each query and each run of COLUMNS results. It passes over the keys once, and
// shrinks its sums whenever it meets a new largest score: the online softmax.

#ifndef INTEGER

#define COLUMNS 64

// As in products.py.
enum { NO_MASK, BOOL_MASK, ADDITIVE_MASK };

// Query i sees the keys from i + band_first up to, but without, i + band_end.
KERNEL attention(INPUT(q), Strides q_strides, INPUT(k), Strides k_strides,
                 INPUT(v), Strides v_strides, INPUT(mask), Strides mask_strides,
                 OUTPUT(out), Strides out_strides,
                 long items, long heads, long heads_a_key, long queries, long keys,
                 long depth, long width, long band_first, long band_end,
                 int masking, WORK scale, WORK softcap) {
    long id = get_global_id(0);
    if (id >= items) return;
    long runs = (width + COLUMNS - 1) / COLUMNS, row = id / runs, left = id % runs * COLUMNS;
    long batch = row / queries / heads, head = row / queries % heads, i = row % queries;
    int columns = min((long)COLUMNS, width - left);
    q_at += offset_of(q_strides, batch, head, i, 0);
    k_at += offset_of(k_strides, batch, head / heads_a_key, 0, 0);
    v_at += offset_of(v_strides, batch, head / heads_a_key, 0, left);
    mask_at += offset_of(mask_strides, batch, head, i, 0);
    out_at += offset_of(out_strides, batch, head, i, left);

    WORK peak = -INFINITY, total = 0, sums[COLUMNS] = {0};
    for (long j = max(i + band_first, 0L); j < min(i + band_end, keys); j++) {
        WORK masked = masking == NO_MASK ? 0 : LOAD(mask, j * mask_strides.column);
        if (masking == BOOL_MASK && masked == 0) continue;
        WORK score = 0;
        for (long d = 0; d < depth; d++) {
            WORK key = LOAD(k, j * k_strides.row + d * k_strides.column);
            score += LOAD(q, d * q_strides.column) * key;
        }
        score *= scale;
        // A softcap of 0 is none.
        if (softcap != 0) score = softcap * tanh(score / softcap);
        if (masking == ADDITIVE_MASK) score += masked;
        if (score == -INFINITY) continue;

        WORK shrink = score > peak ? exp(peak - score) : 1;
        // This passes over a NaN, which then spreads through the weight.
        peak = score > peak ? score : peak;
        WORK weight = exp(score - peak);
        total = total * shrink + weight;
        for (int c = 0; c < columns; c++)
            sums[c] = sums[c] * shrink + weight * LOAD(v, j * v_strides.row + c * v_strides.column);
    }
    for (int c = 0; c < columns; c++)
        STORE(out, c * out_strides.column, total == 0 ? 0 : sums[c] / total);
}

#endif
