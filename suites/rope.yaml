# yaml-language-server: $schema=../docs/schema.json
operator: rope
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      combine:
        - {B: 2, H: 3, L: 5, D: 8}
        - table:
            - {R: 4, P: 2, valid: true}
            - {R: 5, P: 9, valid: false, error: width}
            - {R: 4, P: 4, positions.present: false, valid: false, error: table_length}
            - {R: 4, P: 9, cos.dtype: f16, sin.dtype: f16, valid: false, error: table_dtype}
  Configuration: {fixture: configure, dataset: {B: 2, H: 3, L: 5, D: 8, R: 3, P: 9, out.shape: [[2, 3, 5, 8]]}}
  Widths:
    description: All of a head turns, or a part of it. Models keep their tables in f32.
    vary: [inplace]
    dataset:
      combine:
        - {B: 2, H: 3, L: 5, P: 40, interleaved: [false, true]}
        - pairwise:
            - zip: {D: [2, 64, 128, 80, 256], R: [1, 32, 64, 16, 32]}
            - table: [{dtype: f32}, {dtype: f16}, {dtype: bf16, cos.dtype: f32, sin.dtype: f32}]
            - positions.present: [true, false]
  Models:
    mode: nightly
    dataset: {combine: [model_layers.rope, {dtype: [f16, bf16], cos.dtype: f32, sin.dtype: f32}]}
