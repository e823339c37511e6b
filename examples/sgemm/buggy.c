// C = A B for row-major matrices. A leading dimension is the distance between rows, in elements.
void sgemm(long m, long n, long k, const float *a, long lda, const float *b, long ldb, float *c,
           long ldc) {
    for (long i = 0; i < m; i++) {
        long j = 0;
        for (; j + 4 <= n; j += 4) {
            float sums[4] = {0};
            for (long p = 0; p < k; p++)
                for (int v = 0; v < 4; v++) sums[v] += a[i * lda + p] * b[p * ldb + j + v];
            for (int v = 0; v < 4; v++) c[i * ldc + j + v] = sums[v];
        }
        for (; j < n; j++) {
            float sum = 0;
            // The bug: n for ldb. It needs both a padded B and an n that is no multiple of 4.
            for (long p = 0; p < k; p++) sum += a[i * lda + p] * b[p * n + j];
            c[i * ldc + j] = sum;
        }
    }
}
