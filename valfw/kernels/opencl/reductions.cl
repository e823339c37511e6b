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

KERNEL reduce_sum(INPUT(x), Axes x_outer, Axes x_inner,
                  OUTPUT(out), Axes out_axes, long slices, long n, long team) {
    __local WORK shared[GROUP];
    Member me = join(slices, n, team);
    x_at += locate(&x_outer, me.slice);
    WORK total = 0;
    for (long i = me.lane; i < me.n; i += team) total += LOAD(x, locate(&x_inner, i));
    total = combine(total, false, team, shared);
    if (me.slice < slices && me.lane == 0) STORE(out, locate(&out_axes, me.slice), total);
}

// Whether `value` beats `peak`, if it comes later. NaN is the largest.
bool beats(WORK value, WORK peak, int dtype) {
    return less(peak, value, dtype) || (is_nan(value) && !is_nan(peak));
}

KERNEL argmax(INPUT(x), Axes x_outer, Axes x_inner, OUTPUT(out), Axes out_axes,
              long slices, long n, long team) {
    __local WORK peaks[GROUP];
    __local long places[GROUP];
    Member me = join(slices, n, team);
    x_at += locate(&x_outer, me.slice);
    // Each member takes one run, so that a later member has later places. Some runs are empty.
    long run = (me.n + team - 1) / team, first = me.lane * run, place = first;
    WORK peak = 0;
    for (long i = first; i < min(first + run, me.n); i++) {
        WORK value = LOAD(x, locate(&x_inner, i));
        if (i == first || beats(value, peak, x_dtype)) {
            peak = value;
            place = i;
        }
    }
    int id = get_local_id(0);
    peaks[id] = peak;
    places[id] = place;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me.slice >= slices || me.lane > 0) return;
    int best = id;
    for (int other = id + 1; other < id + team && places[other] < n; other++)
        if (beats(peaks[other], peaks[best], x_dtype)) best = other;
    // Not STORE, since a float cannot hold every index.
    ((__global long *)out)[out_at + locate(&out_axes, me.slice)] = places[best];
}
