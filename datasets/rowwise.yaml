# yaml-language-server: $schema=../docs/schema.json
# Rows for operators that reduce, or normalise, along axes. Without `axis` or `axes`, the last.

shapes:
  concat:
    - shapes.row_edges
    - shapes.medium
    - {shape: [[65537, 2], [1, 65537]], memory: stepped}
    - combine: [shapes.row_essential, dtypes.other_floats]

large:
  shape: [[2051, 2053], [3, 393216], [100003, 11]]

# For `vary: [memory, fill, inplace]`.
values:
  concat:
    - combine: [shapes.fills, {dtype: [f16, f32]}]
    - {shape: [[3, 5, 67]], dtype: [bf16, f64]}

# For `vary: [fill]`.
long:
  concat: [shapes.long_rows, {combine: [{shape: [[8, 2051]]}, dtypes.other_floats]}]

columns:
  {shape: [[19, 21], [300, 9]], dtype: [f16, f32], axis: 0}

# The paths that a kernel is likely to have, by the length of a row: to cross with attributes.
paths:
  shape: [[0, 5], [7, 1], [19], [9, 8], [3, 5, 67], [4, 256], [3, 1031], [2, 4099]]

# The same along an outer axis, which has paths of its own.
outer_paths:
  shape: [[9, 3], [2, 35, 64], [1031, 17]]

# For `vary: [memory]`.
strided:
  shape: [[1], [37], [0, 5], [1, 7], [7, 1], [4, 64], [6, 6], [3, 1, 5], [2, 3, 4, 9], [3, 1031]]

strided_axis:
  concat:
    - rowwise.strided
    - {shape: [[6, 6], [3, 4, 9]], axis: [0, -2]}

strided_axes:
  concat:
    - combine: [rowwise.strided, {axes: [[-1]]}]
    - {shape: [[6, 6], [3, 4, 9]], axes: [[0], [0, 1]]}

# Each axis in turn, by both of its numbers, with awkward lengths along it and across it.
axis:
  concat:
    - shape: [[3, 5, 7], [4, 4, 4], [1, 5, 1], [5, 1, 3], [2, 33, 17], [2, 3, 4, 5]]
      axis: [0, 1, 2, -2, -3]
    - {shape: [[19], [65537, 2], [2, 65537], [257, 3], [1025, 5], [5, 129], [5, 0]], axis: 0}
    - {shape: [[2, 3, 2, 3, 5]], axis: [0, 2, 3]}
    - combine: [{shape: [[3, 17, 9]], axis: [0, 1, -2]}, dtypes.other_floats]

axes:
  concat:
    - shape: [[3, 5, 7], [4, 4, 4], [1, 5, 1], [2, 33, 17], [3, 0, 5]]
      axes: [[0], [1], [-2], [0, 1], [1, 2], [2, 0], [-1, -3], [0, 1, 2]]
    - {shape: [[19], [65537], [65537, 2], [2, 65537], [257, 3], [1025, 5], [5, 129]], axes: [[0]]}
    - {shape: [[2, 3, 4, 5], [2, 3, 2, 3, 5]], axes: [[0, 1, 2], [1, 3], [3, 0], [2]]}
    - combine: [{shape: [[3, 17, 9]], axes: [[0], [-2], [0, 2], [1, 2]]}, dtypes.other_floats]
