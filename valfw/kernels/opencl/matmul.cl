// A group computes a BLOCK x BLOCK piece of the output from tiles in local memory. Its
// work-items form a SIDE x SIDE grid, and each keeps EACH x EACH sums in registers.

#define EACH 4
#define BLOCK (SIDE * EACH)
#define DEPTH 16

KERNEL matmul(INPUT(a), Axes a_batch, long a_down, long a_across,
              INPUT(b), Axes b_batch, long b_down, long b_across,
              OUTPUT(out), Axes out_batch, long out_down, long out_across,
              long m, long n, long k) {
    __local WORK a_tile[DEPTH][BLOCK], b_tile[DEPTH][BLOCK];
    // The grid has one dimension, because GPUs allow only 65,535 groups along the others.
    long down = (m + BLOCK - 1) / BLOCK, across = (n + BLOCK - 1) / BLOCK, block = get_group_id(0);
    long batch = block / across / down;
    long top = block / across % down * BLOCK, left = block % across * BLOCK;
    a_at += locate(&a_batch, batch);
    b_at += locate(&b_batch, batch);
    out_at += locate(&out_batch, batch);
    int id = get_local_id(0), row = id / SIDE * EACH, column = id % SIDE * EACH;

    WORK sums[EACH][EACH] = {{0}};
    for (long start = 0; start < k; start += DEPTH) {
        int depth = min((long)DEPTH, k - start);
        for (int cell = id; cell < depth * BLOCK; cell += GROUP) {
            int p = cell / BLOCK, i = cell % BLOCK;
            long q = start + p;
            a_tile[p][i] = top + i < m ? LOAD(a, (top + i) * a_down + q * a_across) : 0;
            b_tile[p][i] = left + i < n ? LOAD(b, q * b_down + (left + i) * b_across) : 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int p = 0; p < depth; p++)
            for (int i = 0; i < EACH; i++)
                for (int j = 0; j < EACH; j++)
                    sums[i][j] += a_tile[p][row + i] * b_tile[p][column + j];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    top += row;
    left += column;
    for (int i = 0; i < EACH; i++)
        for (int j = 0; j < EACH; j++)
            if (top + i < m && left + j < n)
                STORE(out, (top + i) * out_down + (left + j) * out_across, sums[i][j]);
}
