# yaml-language-server: $schema=../docs/schema.json
operator: reduce_sum
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [2, 3], axes: [0, -1], valid: true}
        - {shape: [2, 3], axes: [], valid: false, error: axes}
        - {shape: [2, 3], axes: [2], valid: false, error: axes}
        - {shape: [2, 3], axes: [1, -1], valid: false, error: axes}
        - {shape: [2, 3], axes: [1], dtype: i64, valid: false, error: dtype}
        - {shape: [2, 3], axes: [1], dtype: u8, out.dtype: u8, valid: false, error: output_dtype}
  Configuration:
    fixture: configure
    dataset:
      table:
        - {shape: [2, 3, 4], axes: [0, -1], out.shape: [3]}
        - {shape: [2, 3, 4], axes: [1], keepdims: true, out.shape: [2, 1, 4]}
        - {shape: [2], axes: [0], dtype: u16, out.shape: [], out.dtype: i32}
  LastAxis:
    dataset: {axes: [[-1]]}
    tests:
      Shapes:
        description: Sums of small integers are exact in any order, so one lost term shows.
        dataset:
          combine:
            - fill: [{integers: [1, 4]}]
            - concat:
                - shapes.row_essential
                - {shape: [[3, 4099], [1, 65537]], dtype: [f16, bf16]}
                - {shape: [[5, 0]], dtype: [f16, bf16, f32, f64, i8, u8, i16, u16]}
      Wrapping: {dataset: {shape: [[5, 70001]], dtype: [i16, u16], fill: limits}}
  Axes: {dataset: {combine: [rowwise.axes, {keepdims: [false, true], fill: integers}]}}
  OuterValues:
    dataset:
      combine:
        - rowwise.outer_paths
        - {dtype: [f16, bf16, f32, f64, i8, u8, i16, u16], axes: [[-2]], fill: [special, positive]}
  Whole:
    description: A sum of everything has a path of its own.
    dataset:
      pairwise:
        shape: [[0, 3], [5, 7], [67, 131]]
        axes: [[0, 1], [-1, 0]]
        dtype: [f16, bf16, f32, f64, i8, u8, i16, u16]
        fill: [positive, special]
        keepdims: [false, true]
