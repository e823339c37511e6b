# yaml-language-server: $schema=../docs/schema.json
operator: scaled_matmul
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      combine:
        - {a.shape: [[3, 200]], b.shape: [[200, 130]], to: bf16}
        - table:
            - {a_block: [1, 128], b_block: [128, 128], a_scale.shape: [3, 2], b_scale.shape: [2, 2], valid: true}
            - {a_block: [1, 0], b_block: [0, 0], b.dtype: f8e5m2, valid: true}
            - {a_block: [1, 0], b_block: [0, 1], a_scale.shape: [1, 1], valid: false, error: shape}
            - {a_block: [1, 0], b_block: [0, 1], b.dtype: i8, valid: false, error: same_kind}
            - {a_block: [1, 0], b_block: [0, 1], dtype: f16, valid: false, error: dtype}
  Configuration:
    fixture: configure
    dataset: {table: [{M: 3, K: 5, N: 7, a_block: [1, 0], b_block: [0, 1], to: bf16}]}
  Scalings:
    description: Sizes that a GPU kernel takes, and sizes that cut the last blocks short.
    dataset:
      combine:
        - {dtype: [f8e4m3, i8], to: bf16}
        - table: [{M: 32, K: 256, N: 256}, {M: 5, K: 300, N: 130}]
        - table:
            - {a_block: [0, 0], b_block: [0, 0]}
            - {a_block: [1, 0], b_block: [0, 1]}
            - {a_block: [1, 128], b_block: [128, 128]}
            - {a_block: [1, 128], b_block: [128, 1]}
  StridedScales:
    vary: [memory]
    dataset: {table: [{M: 3, K: 130, N: 129, a_block: [1, 128], b_block: [128, 128], to: f32}]}
  BlocksOfRows:
    dataset: {table: [{M: 130, K: 130, N: 5, a_block: [128, 128], b_block: [128, 1], to: f32}]}
  Models:
    mode: nightly
    dataset:
      combine:
        - models.llama_projections
        - {to: bf16, bias.present: false}
        - table:
            - {dtype: f8e4m3, a_block: [1, 128], b_block: [128, 128]}
            - {dtype: i8, a_block: [1, 0], b_block: [0, 1]}
