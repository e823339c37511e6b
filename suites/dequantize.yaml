# yaml-language-server: $schema=../docs/schema.json
operator: dequantize
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      combine:
        - {shape: [[3, 40]]}
        - table:
            - {block: [1, 16], scale.shape: [3, 3], valid: true}
            - {block: [1, 16], scale.shape: [3, 2], valid: false, error: shape}
            - {block: [0, 0], dtype: f32, valid: false, error: dtype}
            - {block: [0, 0], zero_point.dtype: u8, valid: false, error: same_dtype}
            - {block: [0, 0], to: i8, valid: false, error: to}
  Configuration:
    fixture: configure
    dataset: {shape: [[3, 40]], block: [[1, 16]]}
  EveryValue:
    dataset:
      shape: [[4, 65]]
      block: [[1, 0]]
      dtype: [i8, u8, i4, u4, f8e4m3, f8e5m2, f8e4m3fnuz, f8e5m2fnuz, f4e2m1]
      x.fill: exhaustive
  Formats:
    dataset:
      table:
        - {shape: [3, 96], dtype: f4e2m1, block: [1, 32], scale_type: f8e8m0, to: bf16, zero_point.present: false, note: MXFP4}
        - {shape: [3, 48], dtype: f4e2m1, block: [1, 16], scale_type: f8e4m3, to: f16, zero_point.present: false, note: NVFP4}
        - {shape: [130, 260], dtype: f8e4m3, block: [128, 128], to: bf16, zero_point.present: false}
        - {shape: [70, 9], dtype: u4, block: [32, 1], scale_type: f16, to: f16}
  EndsOfE8M0:
    description: A shift into the exponent of a float32 makes 0 of the least scale, and infinity of NaN.
    dataset:
      table:
        - {shape: [3, 32], dtype: f4e2m1, block: [1, 32], scale_type: f8e8m0, scale.fill: {values: [5.9e-39, 1.7e38, .nan]}}
  Models:
    mode: nightly
    description: The key projection of Llama 3 8B.
    dataset:
      combine:
        - {shape: [[1024, 4096]], to: bf16}
        - table:
            - {dtype: u4, block: [1, 128], scale_type: bf16}
            - {dtype: f8e4m3, block: [128, 128], zero_point.present: false}
