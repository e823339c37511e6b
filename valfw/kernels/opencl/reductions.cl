// A team of work-items, a power of two up to the whole group, shares each slice of n elements.
// A work-item writes only elements that it alone reads, so the output may be the input.

typedef struct {
    long slice, lane, n;
} Member;

// Teams past the last slice get an empty one: they must still reach every barrier.
Member join(long slices, long n, long team) {
    long id = get_global_id(0), slice = id / team;
    Member member = {slice, id & (team - 1), slice < slices ? n : 0};
    return member;
}

// The sum, or the maximum, of a team's values, in a fixed order. Every member gets it.
WORK combine(WORK value, bool maximum, long team, __local WORK *shared) {
    int id = get_local_id(0), lane = id & (team - 1);
    shared[id] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = team / 2; reach > 0; reach /= 2) {
        if (lane < reach) {
            WORK mine = shared[id], other = shared[id + reach];
            shared[id] = maximum ? (other > mine ? other : mine) : mine + other;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    WORK result = shared[id - lane];
    // The next call overwrites `shared`.
    barrier(CLK_LOCAL_MEM_FENCE);
    return result;
}

KERNEL reduce_sum(__global const T *x, long x_at, Axes x_outer, Axes x_inner,
                  __global SUM *out, long out_at, Axes out_axes, long slices, long n, long team) {
    __local WORK shared[GROUP];
    Member me = join(slices, n, team);
    x_at += locate(&x_outer, me.slice);
    WORK total = 0;
    for (long i = me.lane; i < me.n; i += team) total += LOAD(x, x_at + locate(&x_inner, i));
    total = combine(total, false, team, shared);
    if (me.slice < slices && me.lane == 0) STORE(out, out_at + locate(&out_axes, me.slice), total);
}

#ifndef INTEGER

KERNEL l2_normalize(__global const T *x, long x_at, Axes x_outer, Axes x_inner,
                    __global T *out, long out_at, Axes out_outer, Axes out_inner,
                    WORK epsilon, long slices, long n, long team) {
    __local WORK shared[GROUP];
    Member me = join(slices, n, team);
    x_at += locate(&x_outer, me.slice);
    out_at += locate(&out_outer, me.slice);
    WORK total = 0;
    for (long i = me.lane; i < me.n; i += team) {
        WORK value = LOAD(x, x_at + locate(&x_inner, i));
        total += value * value;
    }
    total = combine(total, false, team, shared);
    // fmax would drop a NaN.
    WORK norm = sqrt(total < epsilon ? epsilon : total);
    for (long i = me.lane; i < me.n; i += team)
        STORE(out, out_at + locate(&out_inner, i), LOAD(x, x_at + locate(&x_inner, i)) / norm);
}

KERNEL softmax(__global const T *x, long x_at, Axes x_outer, Axes x_inner,
               __global T *out, long out_at, Axes out_outer, Axes out_inner,
               long slices, long n, long team) {
    __local WORK shared[GROUP];
    Member me = join(slices, n, team);
    x_at += locate(&x_outer, me.slice);
    out_at += locate(&out_outer, me.slice);
    // The maximum passes over a NaN, which then spreads through the total.
    WORK peak = -INFINITY, total = 0;
    for (long i = me.lane; i < me.n; i += team) {
        WORK value = LOAD(x, x_at + locate(&x_inner, i));
        peak = value > peak ? value : peak;
    }
    peak = combine(peak, true, team, shared);
    for (long i = me.lane; i < me.n; i += team)
        total += exp(LOAD(x, x_at + locate(&x_inner, i)) - peak);
    total = combine(total, false, team, shared);
    for (long i = me.lane; i < me.n; i += team) {
        WORK weight = exp(LOAD(x, x_at + locate(&x_inner, i)) - peak);
        STORE(out, out_at + locate(&out_inner, i), weight / total);
    }
}

KERNEL layer_norm(__global const T *x, long x_at, Axes x_outer, Axes x_inner,
                  __global T *out, long out_at, Axes out_outer, Axes out_inner,
                  __global const T *weight, long weight_at, long weight_step,
                  __global const T *bias, long bias_at, long bias_step,
                  WORK epsilon, long slices, long n, long team) {
    __local WORK shared[GROUP];
    Member me = join(slices, n, team);
    x_at += locate(&x_outer, me.slice);
    out_at += locate(&out_outer, me.slice);
    WORK total = 0, squares = 0;
    for (long i = me.lane; i < me.n; i += team) total += LOAD(x, x_at + locate(&x_inner, i));
    WORK mean = combine(total, false, team, shared) / n;
    // A second pass: the mean of squares less the squared mean would cancel.
    for (long i = me.lane; i < me.n; i += team) {
        WORK centred = LOAD(x, x_at + locate(&x_inner, i)) - mean;
        squares += centred * centred;
    }
    WORK scale = rsqrt(combine(squares, false, team, shared) / n + epsilon);
    for (long i = me.lane; i < me.n; i += team) {
        WORK value = (LOAD(x, x_at + locate(&x_inner, i)) - mean) * scale;
        value = value * LOAD(weight, weight_at + i * weight_step);
        STORE(out, out_at + locate(&out_inner, i), value + LOAD(bias, bias_at + i * bias_step));
    }
}

#endif
