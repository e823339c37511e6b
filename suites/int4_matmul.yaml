# yaml-language-server: $schema=../docs/schema.json
operator: int4_matmul
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      combine:
        - {x.shape: [[3, 40]], weight.shape: [[5, 40]], group_size: 16}
        - table:
            - {scale.shape: [5, 3], valid: true}
            - {scale.shape: [5, 2], valid: false, error: shape}
            - {weight.dtype: u8, valid: false, error: dtype}
            - {scale.dtype: f16, valid: false, error: same_dtype}
  Configuration:
    fixture: configure
    dataset: {x.shape: [[3, 40]], weight.shape: [[5, 40]], group_size: 16}
  Groups:
    description: Two, three and a short fourth. With three, each row of zero points ends in half a byte.
    dataset:
      combine:
        - {dtype: f16, N: 16, group_size: 128, zero_point.present: [true, false]}
        - x.shape: [[1, 256], [17, 384], [3, 389]]
  Models:
    mode: nightly
    dataset:
      combine:
        - models.llama_projections
        - {dtype: bf16, group_size: 128, bias.present: false}
        - let: {x.shape: "[M, K]"}
