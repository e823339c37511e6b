# yaml-language-server: $schema=../docs/schema.json
operator: l2_normalize
retype: true
tests:
  Infer:
    fixture: configure
    dataset: {shape: [[2, 3, 4, 5]], dtype: f32, axes: [[0, 1, 2]], out.shape: [[2, 3, 4, 5]], out.dtype: f32}
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [2, 3], axes: [0, -1], valid: true}
        - {shape: [], axes: [0], valid: false, error: axes, note: rank 0}
        - {shape: [2, 3], axes: [], valid: false, error: axes}
        - {shape: [2, 3], axes: [2], valid: false, error: axes}
        - {shape: [2, 3], axes: [-3], valid: false, error: axes}
        - {shape: [2, 3], axes: [1, -1], valid: false, error: axes, note: one axis twice}
        - {shape: [2, 3], axes: [1], epsilon: 0, valid: false, error: epsilon}
        - {shape: [2, 3], axes: [1], epsilon: -1, valid: false, error: epsilon}
        - {shape: [2, 3], axes: [1], dtype: i32, valid: false, error: dtype}
  RunSmall:
    mode: precommit
    dataset: {pairwise: [shapes.small, dtypes.floats, {axes: [[-1], [0], [0, 1]]}]}
  RunLarge:
    mode: nightly
    dataset: {combine: [rowwise.large, {dtype: [f16, f32], axes: [[-1], [0]]}]}
  LastAxis:
    dataset: {axes: [[-1]]}
    tests:
      Shapes: {dataset: {concat: [rowwise.shapes, {shape: [[5, 0]]}]}, vary: [inplace]}
      Values: {dataset: rowwise.values, vary: [memory, fill, inplace]}
      LongRows: {dataset: rowwise.long, vary: [fill]}
      Epsilon:
        dataset:
          combine: [dtypes.floats, {shape: [[32, 9]], fill: [scales, sparse], epsilon: [1e-12, 1e-2, 4]}]
  Axes: {dataset: rowwise.axes, vary: [inplace]}
  Strides: {dataset: rowwise.strided_axes, vary: [memory, inplace]}
  Columns: {dataset: {shape: [[19, 21]], dtype: [f16, f32], axes: [[0]]}, vary: [fill]}
  EpsilonOnEachPath:
    dataset: {epsilon: 1e4}
    tests:
      Shapes: {dataset: {combine: [rowwise.paths, {axes: [[-1], [0]]}]}, vary: [inplace]}
      Strides: {dataset: {shape: [[3, 5, 9]], axes: [[-1], [0, 1]]}, vary: [memory]}
  OuterValues:
    dataset: {combine: [rowwise.outer_paths, dtypes.floats, {axes: [[-2]], fill: [special, scales]}]}
  Random:
    mode: nightly
    dataset: {pairwise: [shapes.random, dtypes.floats, {axes: [[0], [-1]]}]}
    vary: [memory, fill, inplace]
