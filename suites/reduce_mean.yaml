# yaml-language-server: $schema=../docs/schema.json
operator: reduce_mean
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
    dataset: {combine: [rowwise.outer_paths, {axes: [[-2]], dtype: [f16, f32], fill: [special, negative]}]}
  Models: {mode: nightly, dataset: {combine: [models.resnet50, {axes: [[2, 3]], dtype: [f16, f32]}]}}
