# yaml-language-server: $schema=../docs/schema.json
operator: gated_activation
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [3, 6], valid: true}
        - {shape: [3, 7], valid: false, error: shape}
        - {shape: [3, 6], dtype: i32, valid: false, error: dtype}
  Configuration: {fixture: configure, dataset: {shape: [[2, 3, 10]], out.shape: [[2, 3, 5]]}}
  Models: {mode: nightly, dataset: {combine: [model_layers.gated_activation, {dtype: [f16, bf16]}]}}
