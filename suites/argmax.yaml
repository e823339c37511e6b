# yaml-language-server: $schema=../docs/schema.json
operator: argmax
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
        - {shape: [], valid: false, error: axis}
        - {shape: [3, 5], out.dtype: i32, valid: false, error: output_dtype}
  Configuration:
    fixture: configure
    dataset: {shape: [[2, 3, 4]], axis: 1, out.shape: [[2, 4]], out.dtype: i64}
  Ends:
    description: The maximum is often the first or the last element, where tiles lose it.
    dataset:
      combine:
        - concat: [lengths.few, {n: 65537}]
        - zip:
            dtype: [f16, bf16, f32, i8, u8, i32]
            top: [9, 9, 9, 127, 255, 2147483647]
      let: {shape: "[8, n]", fill: "{'special': [top]}"}
  Zeros:
    description: The two zeros are equal, so the first one wins.
    dataset: {combine: [dtypes.floats, {shape: [[9, 67]], axis: [0, 1], fill: [{choice: [-0.0, 0, -1]}]}]}
  OuterValues:
    dataset: {combine: [rowwise.outer_paths, dtypes.all, {axis: -2, fill: [special, ties, negative]}]}
