# yaml-language-server: $schema=../docs/schema.json
operator: l2_normalize
retype: true
generate: true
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
  LastAxis:
    dataset: {axes: [[-1]]}
    tests:
      Epsilon:
        dataset:
          combine: [dtypes.floats, {shape: [[32, 9]], fill: [scales, sparse], epsilon: [1e-12, 1e-2, 4]}]
  OuterValues:
    dataset: {combine: [rowwise.outer_paths, dtypes.floats, {axes: [[-2]], fill: [special, scales]}]}
