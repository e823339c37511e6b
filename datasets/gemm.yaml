# yaml-language-server: $schema=../docs/schema.json
# (M, K) by (K, N).

dtypes: {dtype: [f16, bf16, f32, f64, i8, u8]}
other_dtypes: {dtype: [f16, bf16, f64, i8, u8]}

tiles:
  pairwise:
    m: [0, 1, 3, 8, 17, 32, 65]
    n: [0, 1, 5, 16, 33, 64, 67]
    k: [0, 1, 2, 7, 16, 35, 64, 129]
  let: &shapes {a.shape: "[m, k]", b.shape: "[k, n]"}

# Each of M, N and K through every tail, while the other two are unequal and odd.
tails:
  concat:
    - {m: {range: [1, 34]}, n: 19, k: 37}
    - {m: 35, n: {range: [1, 34]}, k: 37}
    - {m: 35, n: 37, k: {range: [1, 34]}}
    - {m: [63, 128, 129, 257, 1025], n: 3, k: 5}
    - {m: 3, n: [63, 128, 129, 257, 1025], k: 5}
    - {m: 3, n: 5, k: [63, 65, 128, 255, 257, 513, 1025]}
    - zip: {m: [4, 16, 64, 128, 131], n: [4, 16, 64, 128, 133], k: [4, 16, 64, 128, 259]}
  let: *shapes

essential:
  zip:
    m: [1, 1, 7, 4, 0, 3, 3, 16, 17, 33, 65, 5]
    n: [1, 9, 1, 4, 3, 0, 5, 16, 35, 17, 67, 3]
    k: [1, 5, 5, 0, 2, 2, 1, 16, 19, 65, 33, 257]
  let: *shapes

thin:
  table:
    - {a.shape: [65537, 2], b.shape: [2, 1]}
    - {a.shape: [1, 2], b.shape: [2, 65537]}
    - {a.shape: [1, 65537], b.shape: [65537, 2]}
    - {a.shape: [65537, 1, 1], b.shape: [65537, 1, 1]}

few_batches:
  table:
    - {a.shape: [3, 5, 7], b.shape: [3, 7, 4]}
    - {a.shape: [3, 5, 7], b.shape: [7, 4]}
    - {a.shape: [5, 7], b.shape: [3, 7, 4]}
    - {a.shape: [2, 1, 5, 7], b.shape: [1, 3, 7, 4]}

batches:
  concat:
    - gemm.few_batches
    - table:
        - {a.shape: [1, 5, 7], b.shape: [3, 7, 4]}
        - {a.shape: [3, 5, 7], b.shape: [1, 7, 4]}
        - {a.shape: [1, 3, 5, 7], b.shape: [2, 1, 7, 4]}
        - {a.shape: [2, 3, 5, 7], b.shape: [3, 7, 4]}
        - {a.shape: [3, 5, 7], b.shape: [2, 3, 7, 4]}
        - {a.shape: [2, 3, 17, 18], b.shape: [2, 3, 18, 19]}
        - {a.shape: [2, 2, 4, 4], b.shape: [2, 1, 4, 4]}
        - {a.shape: [2, 1, 3, 1, 2], b.shape: [4, 1, 2, 1]}
        - {a.shape: [0, 5, 7], b.shape: [1, 7, 4]}
        - {a.shape: [3, 5, 0], b.shape: [3, 0, 4]}

# Each pattern of batches with each path: empty, a vector, an outer product, tiles, a split K.
crossed:
  combine:
    - zip:
        p: [[3], [3], [], [1], [2, 1]]
        q: [[3], [], [3], [2], [3]]
    - zip:
        m: [0, 3, 1, 19, 1, 5, 16, 35, 2]
        n: [3, 4, 19, 1, 1, 7, 16, 33, 3]
        k: [2, 0, 35, 35, 67, 1, 32, 19, 1031]
  let: {a.shape: "p + [m, k]", b.shape: "q + [k, n]"}

# Those paths again, to cross with values.
paths:
  zip: {m: [1, 19, 9, 33], n: [19, 1, 9, 35], k: [35, 35, 1, 67]}
  let: *shapes

# For `vary: [memory]`.
strided:
  table:
    - {a.shape: [1, 7], b.shape: [7, 5]}
    - {a.shape: [5, 7], b.shape: [7, 1]}
    - {a.shape: [5, 1], b.shape: [1, 7]}
    - {a.shape: [4, 0], b.shape: [0, 4]}
    - {a.shape: [6, 6], b.shape: [6, 6]}
    - {a.shape: [32, 32], b.shape: [32, 32]}
    - {a.shape: [35, 67], b.shape: [67, 37]}
    - {a.shape: [3, 5, 7], b.shape: [3, 7, 4]}
    - {a.shape: [2, 3, 5, 7], b.shape: [7, 4]}

large:
  zip: {m: [513, 64, 2051], n: [515, 67, 129], k: [517, 8195, 33]}
  let: *shapes

random:
  combine: {m: {range: [1, 70]}, n: {range: [1, 70]}, k: {range: [1, 140]}}
  let: *shapes
  sample: 8
