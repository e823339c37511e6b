# yaml-language-server: $schema=../docs/schema.json
operator: linear
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {x.shape: [2, 3, 4], weight.shape: [5, 4], valid: true}
        - {x.shape: [3, 4], weight.shape: [4, 5], valid: false, error: shape}
        - {x.shape: [3, 4], weight.shape: [5, 4], bias.shape: [4], valid: false, error: shape}
        - {x.shape: [3, 4], weight.shape: [5, 4], bias.dtype: f16, valid: false, error: same_dtype}
  Configuration: {fixture: configure, dataset: {x.shape: [[2, 3, 4]], N: 5, out.shape: [[2, 3, 5]]}}
  WholeTiles:
    description: Matrix units take whole tiles, and one token has a path of its own.
    dataset: {x.shape: [[1, 256], [128, 64]], N: 128, dtype: [f16, bf16, f32], bias.present: [true, false]}
  Models: {mode: nightly, dataset: {combine: [model_layers.linear, {dtype: [bf16, f32]}]}}
