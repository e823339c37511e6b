# yaml-language-server: $schema=../docs/schema.json
operator: reduce_min
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [0, 3], axes: [-1], valid: true}
        - {shape: [0, 3], axes: [0], valid: false, error: empty_axis}
        - {shape: [2, 3], axes: [], valid: false, error: axes}
        - {shape: [2, 3], axes: [1, -1], valid: false, error: axes}
  Configuration:
    fixture: configure
    dataset: {table: [{shape: [2, 3, 4], axes: [0, -1], keepdims: true, out.shape: [1, 3, 1]}]}
  OuterValues:
    dataset: {combine: [rowwise.outer_paths, {axes: [[-2]], dtype: [f16, f32, i8], fill: [special, negative]}]}
  Ends:
    description: The minimum is often the first or the last element, where tiles lose it.
    dataset:
      combine:
        - concat: [lengths.few, {n: 65537}]
        - axes: [[-1]]
        - zip: {dtype: [f16, f32, i32], best: [-9, -9, -2147483648]}
      let: {shape: "[8, n]", fill: "{'special': [best]}"}
  Positive:
    description: A minimum must not start at 0.
    dataset: {shape: [[9, 67]], axes: [[0], [1]], dtype: [f32, i8], fill: positive}
