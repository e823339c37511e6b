# yaml-language-server: $schema=../docs/schema.json
operator: softmax
retype: true
generate: true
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
  OuterValues:
    dataset: {combine: [rowwise.outer_paths, dtypes.floats, {axis: -2, fill: [runs, large_mean]}]}
  Masks:
    description: A blockwise kernel must survive whole blocks of -inf.
    dataset:
      combine:
        - dtypes.floats
        - {shape: [[24, 9], [24, 150], [12, 2100]], fill: [{runs: [-.inf]}]}
