# yaml-language-server: $schema=../docs/schema.json
operator: argmin
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [0, 5], valid: true}
        - {shape: [5, 0], valid: false, error: empty_axis}
        - {shape: [3, 5], axis: 2, valid: false, error: axis}
  Configuration:
    fixture: configure
    dataset: {table: [{shape: [2, 3, 4], axis: 1, out.shape: [2, 4], out.dtype: i64}]}
  Ends:
    description: The minimum is often the first or the last element, where tiles lose it.
    dataset:
      combine:
        - concat: [lengths.few, {n: 65537}]
        - zip: {dtype: [f16, f32, i32], best: [-9, -9, -2147483648]}
      let: {shape: "[8, n]", fill: "{'special': [best]}"}
  Zeros:
    description: The two zeros are equal, so the first one wins.
    dataset: {shape: [[9, 67]], axis: [0, 1], fill: [{choice: [-0.0, 0, 1]}]}
