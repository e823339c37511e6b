columns: {shape: [[3], [2, 5]], dtype: [f16, f32], fill: normal}

combine_columns:
  combine: {shape: [[3], [2, 5]], memory: [offset, padded]}

zip_columns:
  zip: {shape: [[1], [2, 3]], dtype: [f16, f64], fill: {uniform: [-1, 1]}}

zip_datasets:
  zip: [shapes.ours, {table: [{dtype: bf16}, {memory: reversed}]}]

concat:
  concat:
    - shapes.ours
    - table:
        - {shape: [], fill: {values: [.nan]}, note: rank 0}

pairwise_columns:
  pairwise:
    shape: [[7], [2, 9], [3, 1, 5]]
    dtype: [f16, f32, f64]
    memory: [contiguous, padded, stepped, offset]
  where: dtype != "f64" or memory != "stepped"

pairwise_datasets:
  pairwise: [shapes.ours, dtypes.floats, {fill: [special, ties, sparse]}]

sample:
  combine: [{m: {range: [1, 30]}}, {n: {range: [100, 0, -3]}}]
  let: {shape: "[m, n]"}
  sample: 5

anchors:
  table:
    - &plain {shape: [4, 4], dtype: f16}
    - {<<: *plain, dtype: f64}
    - {<<: *plain, memory: transposed}
