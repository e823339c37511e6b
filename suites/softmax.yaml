# yaml-language-server: $schema=../docs/schema.json
operator: softmax
retype: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [3, 5], axis: -2, valid: true}
        - {shape: [3, 5], axis: 2, valid: false, error: axis}
        - {shape: [3, 5], axis: -3, valid: false, error: axis}
        - {shape: [], valid: false, error: axis}
        - {shape: [3, 5], dtype: i32, valid: false, error: dtype}
  Configuration: {fixture: configure, dataset: shapes.small}
  RunSmall: {mode: precommit, dataset: {combine: [shapes.small, dtypes.floats]}}
  RunLarge: {mode: nightly, dataset: {combine: [rowwise.large, {dtype: [f16, f32]}]}}
  Shapes: {dataset: {concat: [rowwise.shapes, {shape: [[5, 0]]}]}, vary: [inplace]}
  Axes: {dataset: {concat: [rowwise.axis, {shape: [[0, 5]], axis: 0}]}, vary: [inplace]}
  Strides: {dataset: rowwise.strided_axis, vary: [memory, inplace]}
  Values: {dataset: rowwise.values, vary: [memory, fill, inplace]}
  LongRows: {dataset: rowwise.long, vary: [fill]}
  Columns: {dataset: rowwise.columns, vary: [fill]}
  OuterValues:
    dataset: {combine: [rowwise.outer_paths, dtypes.floats, {axis: -2, fill: [runs, large_mean]}]}
  Masks:
    description: A blockwise kernel must survive whole blocks of -inf.
    dataset:
      combine:
        - dtypes.floats
        - {shape: [[24, 9], [24, 150], [12, 2100]], fill: [{runs: [-.inf]}]}
  Random:
    mode: nightly
    dataset: {pairwise: [shapes.random, dtypes.floats, {axis: [0, -1]}]}
    vary: [memory, fill, inplace]
