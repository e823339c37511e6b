# yaml-language-server: $schema=../docs/schema.json
operator: add_rms_norm
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [3, 5], weight.present: false, valid: true}
        - {shape: [3, 5], weight.shape: [3], valid: false, error: parameter_shape}
        - {shape: [3, 5], epsilon: -1.0, valid: false, error: epsilon}
        - {shape: [3, 5], residual.shape: [1, 5], valid: false, error: residual_shape}
  Epsilon:
    description: It lies inside the root, which shows in rows that are small beside it.
    dataset: {combine: [dtypes.floats, {shape: [[32, 9]], fill: [scales], epsilon: [1e-12, 1e-3]}]}
  Models: {mode: nightly, dataset: {combine: [models.llama_hidden, {epsilon: 1e-5, weight_offset: [0.0, 1.0]}]}}
