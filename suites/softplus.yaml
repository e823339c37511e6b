# yaml-language-server: $schema=../docs/schema.json
operator: softplus
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [3], valid: true}
        - {shape: [3], beta: 0, valid: false, error: beta}
        - {shape: [3], threshold: 100, valid: false, error: threshold}
  Configuration: {fixture: configure, dataset: shapes.small}
  Sweeps: {dataset: elementwise.ranges}
  Threshold:
    description: It applies to beta * x, and the formula still holds at the threshold itself.
    dataset:
      combine:
        - dtypes.floats
        - {shape: [[131]], beta: 2.0, threshold: 3.0, fill: [{choice: [1.25, 1.5, 1.75, 3, 3.25]}]}
