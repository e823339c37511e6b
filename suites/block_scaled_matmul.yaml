# yaml-language-server: $schema=../docs/schema.json
operator: block_scaled_matmul
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      combine:
        - {M: 3, N: 5, block_size: 32, to: f32}
        - table:
            - {K: 64, scale_type: f8e8m0, a.dtype: f8e4m3, valid: true}
            - {K: 48, scale_type: f8e8m0, valid: false, error: block_size}
            - {K: 64, scale_type: f32, valid: false, error: scale_type}
            - {K: 64, scale_type: f8e8m0, a.shape: [3, 64], b_scale.shape: [5, 4], valid: false, error: shape}
  Configuration:
    fixture: configure
    dataset: {M: 3, K: 64, N: 5, block_size: 32, scale_type: f8e8m0, to: f32}
  Formats:
    description: Swizzled scales lie in tiles of 128 rows and 4 blocks.
    dataset:
      combine:
        - table: [{M: 128, K: 128, N: 128, to: bf16}, {M: 131, K: 160, N: 9, to: f32}]
        - table:
            - {dtype: f4e2m1, block_size: 32, scale_type: f8e8m0, global_scale.present: false, note: MXFP4}
            - {dtype: f8e4m3, block_size: 32, scale_type: f8e8m0, global_scale.present: false, note: MXFP8}
            - {dtype: f4e2m1, block_size: 16, scale_type: f8e4m3, note: NVFP4}
  SmallScales:
    description: A block that is small beside its tensor gets a subnormal scale, or 0.
    dataset:
      table:
        - {M: 9, K: 32, N: 5, dtype: f4e2m1, block_size: 16, scale_type: f8e4m3, to: f32, a_scale.fill: {choice: [0, 0.001953125, 0.013671875]}}
  ExtremeScales:
    description: The least scale of f8e8m0 is 2^-127, and not 0. The other tensor's make up for it.
    dataset:
      combine:
        - {M: 9, K: 64, N: 5, dtype: [f4e2m1, f8e4m3], block_size: 32, scale_type: f8e8m0, to: f32}
        - table:
            - {a_scale.fill: {choice: [5.877471754111438e-39]}, b_scale.fill: {choice: [1.2676506002282294e+30]}}
            - {b_scale.fill: {choice: [5.877471754111438e-39]}, a_scale.fill: {choice: [1.2676506002282294e+30]}}
  Models:
    mode: nightly
    dataset:
      combine:
        - models.llama_projections
        - {dtype: f4e2m1, to: bf16}
        - table:
            - {block_size: 32, scale_type: f8e8m0, global_scale.present: false}
            - {block_size: 16, scale_type: f8e4m3}
