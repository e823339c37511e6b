# yaml-language-server: $schema=../docs/schema.json
operator: dynamic_quantize
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      combine:
        - {shape: [[3, 40]], block: [[1, 16]]}
        - table:
            - {to: f8e4m3, scale.shape: [3, 3], valid: true}
            - {to: i8, scale.shape: [3, 1], valid: false, error: output_shape}
            - {to: f16, valid: false, error: to}
            - {to: i8, min_scale: -1.0, valid: false, error: min_scale}
  Configuration:
    fixture: configure
    dataset: {shape: [[3, 40]], block: [[1, 16]], to: i8}
  AsOnnx:
    description: The range takes in 0 even if all values have one sign.
    dataset: {shape: [[5, 67]], block: [[0, 0]], dtype: f32, to: u8, fill: [uniform, positive, negative, zeros]}
  AsServed:
    description: Tokens and groups of 128, some of them all zeros.
    dataset: {shape: [[8, 300]], block: [[1, 0], [1, 128]], dtype: bf16, to: [i8, f8e4m3], fill: [uniform, sparse]}
  Models:
    mode: nightly
    dataset:
      combine:
        - models.llama_hidden
        - table: [{block: [1, 0], to: i8}, {block: [1, 128], to: f8e4m3}]
