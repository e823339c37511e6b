# yaml-language-server: $schema=../docs/schema.json
operator: scatter_add
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [3, 5], indices.shape: [9, 4], updates.shape: [9, 4], valid: true}
        - {shape: [3, 5], indices.shape: [9, 6], updates.shape: [9, 6], valid: false, error: indices_shape}
        - {shape: [3, 5], indices.shape: [9, 5], updates.shape: [8, 5], valid: false, error: updates_shape}
  Configuration:
    fixture: configure
    dataset: {table: [{shape: [3, 5], indices.shape: [9, 5], updates.shape: [9, 5], out.shape: [3, 5]}]}
  Collisions:
    description: Many updates to a few places, few to many, and none. Small integers show a lost one.
    dataset:
      combine:
        - {dtype: [f32, f16, i32], fill: [uniform, integers]}
        - table:
            - {shape: [1], indices.shape: [1031]}
            - {shape: [3, 19], indices.shape: [257, 19]}
            - {shape: [67, 19], indices.shape: [2, 7]}
            - {shape: [5, 7], indices.shape: [0, 7]}
            - {shape: [4, 3, 9], indices.shape: [3, 67, 8], axis: 1}
            - {shape: [5, 2], indices.shape: [5, 131], axis: -1}
      let: {updates.shape: indices.shape}
  Models: {mode: nightly, dataset: {shape: [[128, 4096]], indices.shape: [[256, 4096]], updates.shape: [[256, 4096]], note: experts' results}}
