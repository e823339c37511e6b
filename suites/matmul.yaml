# yaml-language-server: $schema=../docs/schema.json
operator: matmul
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {a.shape: [2, 1, 3, 4], b.shape: [5, 4, 6], valid: true}
        - {a.shape: [3, 4], b.shape: [5, 6], valid: false, error: inner}
        - {a.shape: [4], b.shape: [4, 6], valid: false, error: rank}
        - {a.shape: [2, 3, 4], b.shape: [3, 4, 6], valid: false, error: broadcast}
        - {shape: [4, 4], b.dtype: f16, valid: false, error: same_dtype}
        - {shape: [4, 4], dtype: i32, valid: false, error: dtype}
        - {shape: [4, 4], dtype: i8, out.dtype: i8, valid: false, error: output_dtype}
  Configuration:
    fixture: configure
    dataset: {a.shape: [[2, 1, 3, 4]], b.shape: [[5, 4, 6]], dtype: u8, out.shape: [[2, 5, 3, 6]], out.dtype: i32}
  RunLarge: {mode: nightly, dataset: {combine: [gemm.large, {dtype: [f16, f32, i8], fill: [uniform, integers]}]}}
  Batches:
    dataset: {concat: [gemm.batches, {combine: [gemm.few_batches, gemm.other_dtypes]}]}
  Crossed: {dataset: gemm.crossed}
  PathValues:
    dataset: {combine: [gemm.paths, {dtype: [f16, f32, i8, u8], fill: [special, sparse, limits]}]}
  ShortSums:
    description: Short sums keep the bound tight, so operands rounded to tf32 or f16 show.
    dataset: {combine: [{M: 17, K: 8, N: 19, fill: [uniform, magnitudes]}, gemm.dtypes]}
  ValuesInTails:
    description: What lies beside a masked lane must not reach the result.
    dataset:
      zip: {a.shape: [[9, 11], [9, 35]], b.shape: [[11, 9], [35, 9]]}
    tests:
      InA: {dataset: {a.fill: [special, runs, limits]}}
      InB: {dataset: {b.fill: [special, runs, limits]}}
  WholeTiles:
    dataset: {M: 32, K: 64, N: 32, dtype: [f16, f32, i8], fill: [special, runs, sparse, limits, magnitudes]}
  LongSums:
    dataset:
      combine:
        - gemm.dtypes
        - zip: {a.shape: [[5, 1024], [3, 4099]], b.shape: [[1024, 7], [4099, 5]]}
        - fill: [integers, positive, limits, large_mean]
