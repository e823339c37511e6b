// Every kernel runs in groups of 64. A tensor is a pointer and an offset in elements.
#define GROUP 64
#define IN(type, name) global const type *name##_base, long name##_at
#define OUT(type, name) global type *name##_base, long name##_at
#define AT(name, i) name##_base[name##_at + (i)]

kernel void exp_bounds(IN(float, x), OUT(float, out), long n, int bug) {
    long i = get_global_id(0);
    if (bug ? i > n : i >= n) return;
    AT(out, i) = exp(AT(x, i));
}

kernel void sqrt_offset(IN(float, x), OUT(float, out), long n, int bug) {
    long i = get_global_id(0);
    if (i < n) AT(out, i) = sqrt(bug ? x_base[x_at / 4 * 4 + i] : AT(x, i));
}

kernel void to_half(IN(float, x), OUT(half, out), long n, int bug) {
    long i = get_global_id(0);
    if (i >= n) return;
    if (bug) vstore_half_rtz(AT(x, i), out_at + i, out_base);
    else vstore_half_rte(AT(x, i), out_at + i, out_base);
}

kernel void to_char(IN(float, x), OUT(char, out), long n, float scale, long zero, int bug) {
    long i = get_global_id(0);
    if (i >= n) return;
    // The quotient in double, rounded once more, is the correctly rounded float one.
    float step = rint((float)((double)AT(x, i) / scale));
    AT(out, i) = bug ? convert_char_sat(step) + zero : convert_char_sat(step + zero);
}

kernel void log_vector(IN(float, x), OUT(float, out), long n, int bug) {
    long i = get_global_id(0) * 4;
    if (bug && n >= 4 && i < n) i = min(i, n - 4);  // the last vector steps back to fit
    if (i + 4 <= n) vstore4(log(vload4(0, &AT(x, i))), 0, &AT(out, i));
    else for (; i < n; i++) AT(out, i) = log(AT(x, i));
}

float group_sum(local float *part, float mine, int live) {
    int t = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    part[t] = mine;
    for (int step = GROUP / 2; step; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < step && t + step < live) part[t] += part[t + step];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return part[0];
}

// One group a row, here and below.
kernel void sum_rows(IN(float, x), OUT(float, out), long n, int bug) {
    local float part[GROUP];
    long row = get_group_id(0), t = get_local_id(0);
    float mine = 0;
    for (long i = t; i < n; i += GROUP) mine += AT(x, row * n + i);
    if (!bug) {
        mine = group_sum(part, mine, GROUP);
    } else {  // trusts the last 32 work-items to run in lockstep
        part[t] = mine;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int step = 32; step; step /= 2)
            if (t < step) part[t] += part[t + step];
        mine = part[0];
    }
    if (t == 0) AT(out, row) = mine;
}

kernel void normalize_rows(IN(float, x), OUT(float, out), long n, float epsilon, int bug) {
    local float part[GROUP];
    long row = get_group_id(0) * n, t = get_local_id(0);
    float mine = 0;
    for (long i = t; i < n; i += GROUP) mine += AT(x, row + i) * AT(x, row + i);
    // Skips the idle work-items, of which a row longer than the group has none.
    float total = group_sum(part, mine, bug && n % GROUP ? n % GROUP : GROUP);
    float norm = sqrt(total < epsilon ? epsilon : total);
    for (long i = t; i < n; i += GROUP) AT(out, row + i) = AT(x, row + i) / norm;
}

// One group a tile of 8 by 8.
kernel void matmul_tiles(IN(float, a), IN(float, b), OUT(float, out), long m, long n, long k, int bug) {
    local float left[8][8], right[8][8];
    long across = (n + 7) / 8, tile = get_group_id(0);
    int y = get_local_id(0) / 8, x = get_local_id(0) % 8;
    long i = tile / across * 8 + y, j = tile % across * 8 + x;
    float total = 0;
    for (long start = 0; start < k; start += 8) {
        // Zeros on one side hide what the other loaded from the next row, unless it is not finite.
        left[y][x] = i < m && (bug ? i * k + start + x < m * k : start + x < k)
            ? AT(a, i * k + start + x) : 0;
        right[y][x] = j < n && start + y < k ? AT(b, (start + y) * n + j) : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int p = 0; p < 8; p++) total += left[y][p] * right[p][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < m && j < n) AT(out, i * n + j) = total;
}

kernel void shuffle_planes(IN(uchar, x), OUT(uchar, out), long n, long c, long plane, long groups, int bug) {
    long i = get_global_id(0);
    if (i >= n) return;
    long channel = i / plane % c, source = channel % groups * (c / groups) + channel / groups;
    long pixel = bug ? (ushort)(i % plane) : i % plane;
    AT(out, i) = AT(x, (i / plane - channel + source) * plane + pixel);
}
