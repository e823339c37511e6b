// Operators that scale each slice by a statistic of it. Teams work as in reductions.cl.

#ifndef INTEGER

KERNEL l2_normalize(INPUT(x), Axes x_outer, Axes x_inner,
                    OUTPUT(out), Axes out_outer, Axes out_inner,
                    WORK epsilon, long slices, long n, long team) {
    __local WORK shared[GROUP];
    Member me = join(slices, n, team);
    x_at += locate(&x_outer, me.slice);
    out_at += locate(&out_outer, me.slice);
    WORK total = 0;
    for (long i = me.lane; i < me.n; i += team) {
        WORK value = LOAD(x, locate(&x_inner, i));
        total += value * value;
    }
    total = combine(total, false, team, shared);
    // fmax would drop a NaN.
    WORK norm = sqrt(total < epsilon ? epsilon : total);
    for (long i = me.lane; i < me.n; i += team)
        STORE(out, locate(&out_inner, i), LOAD(x, locate(&x_inner, i)) / norm);
}

KERNEL softmax(INPUT(x), Axes x_outer, Axes x_inner,
               OUTPUT(out), Axes out_outer, Axes out_inner,
               long slices, long n, long team) {
    __local WORK shared[GROUP];
    Member me = join(slices, n, team);
    x_at += locate(&x_outer, me.slice);
    out_at += locate(&out_outer, me.slice);
    // The maximum passes over a NaN, which then spreads through the total.
    WORK peak = -INFINITY, total = 0;
    for (long i = me.lane; i < me.n; i += team) {
        WORK value = LOAD(x, locate(&x_inner, i));
        peak = value > peak ? value : peak;
    }
    peak = combine(peak, true, team, shared);
    for (long i = me.lane; i < me.n; i += team)
        total += exp(LOAD(x, locate(&x_inner, i)) - peak);
    total = combine(total, false, team, shared);
    for (long i = me.lane; i < me.n; i += team) {
        WORK weight = exp(LOAD(x, locate(&x_inner, i)) - peak);
        STORE(out, locate(&out_inner, i), weight / total);
    }
}

KERNEL layer_norm(INPUT(x), Axes x_outer, Axes x_inner,
                  OUTPUT(out), Axes out_outer, Axes out_inner,
                  INPUT(weight), long weight_step,
                  INPUT(bias), long bias_step,
                  WORK epsilon, long slices, long n, long team) {
    __local WORK shared[GROUP];
    Member me = join(slices, n, team);
    x_at += locate(&x_outer, me.slice);
    out_at += locate(&out_outer, me.slice);
    WORK total = 0, squares = 0;
    for (long i = me.lane; i < me.n; i += team) total += LOAD(x, locate(&x_inner, i));
    WORK mean = combine(total, false, team, shared) / n;
    // A second pass: the mean of squares less the squared mean would cancel.
    for (long i = me.lane; i < me.n; i += team) {
        WORK centred = LOAD(x, locate(&x_inner, i)) - mean;
        squares += centred * centred;
    }
    WORK scale = rsqrt(combine(squares, false, team, shared) / n + epsilon);
    for (long i = me.lane; i < me.n; i += team) {
        WORK value = (LOAD(x, locate(&x_inner, i)) - mean) * scale;
        value = value * LOAD(weight, i * weight_step);
        STORE(out, locate(&out_inner, i), value + LOAD(bias, i * bias_step));
    }
}

KERNEL rms_norm(INPUT(x), Axes x_outer, Axes x_inner,
                OUTPUT(out), Axes out_outer, Axes out_inner,
                INPUT(weight), long weight_step, int weighted,
                WORK epsilon, WORK weight_offset, long slices, long n, long team) {
    __local WORK shared[GROUP];
    Member me = join(slices, n, team);
    x_at += locate(&x_outer, me.slice);
    out_at += locate(&out_outer, me.slice);
    WORK squares = 0;
    for (long i = me.lane; i < me.n; i += team) {
        WORK value = LOAD(x, locate(&x_inner, i));
        squares += value * value;
    }
    WORK scale = rsqrt(combine(squares, false, team, shared) / n + epsilon);
    for (long i = me.lane; i < me.n; i += team) {
        WORK value = LOAD(x, locate(&x_inner, i)) * scale;
        if (weighted) value *= LOAD(weight, i * weight_step) + weight_offset;
        STORE(out, locate(&out_inner, i), value);
    }
}

#endif
