# yaml-language-server: $schema=../docs/schema.json
operator: clamp
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [3], low: null, high: null, valid: true}
        - {shape: [3], dtype: i8, low: -128, high: 127, valid: true}
        - {shape: [3], dtype: i8, low: 0.5, high: 6, valid: false, error: low}
        - {shape: [3], dtype: u8, low: -1, high: 6, valid: false, error: low}
        - {shape: [3], dtype: i8, low: 0, high: 128, valid: false, error: high}
        - {shape: [3], low: .nan, high: 6, valid: false, error: low}
  Configuration:
    fixture: configure
    dataset: {table: [{shape: [2, 3], low: 0, high: 6, out.shape: [2, 3]}]}
  Limits:
    description: ReLU6, negative limits, limits that cross, and none.
    dataset:
      combine:
        - {shape: [[131]], dtype: [f16, f32, i8, i32], fill: [uniform, limits]}
        - zip: {low: [0, -5, 3, null], high: [6, -1, -2, null]}
  Models: {mode: nightly, dataset: {combine: [models.mobilenet_v3, {low: 0, high: 6}]}}
  Quantised:
    dataset: {zip: {low: [0, 0.5], high: [0.5, 1]}}
    tests:
      Validate: {fixture: validate, dataset: quantised.activation_validity}
      RunSmall:
        dataset:
          combine: [shapes.small, {concat: [quantised.activations, quantised.wide_activations]}]
