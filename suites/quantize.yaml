# yaml-language-server: $schema=../docs/schema.json
operator: quantize
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      combine:
        - {shape: [[3, 5]], scale: 0.5, zero_point: 0}
        - table:
            - {to: i8, valid: true}
            - {to: f32, valid: false, error: to}
            - {to: u8, dtype: i32, valid: false, error: dtype}
            - {to: u8, out.dtype: i8, valid: false, error: output_dtype}
  Configuration:
    fixture: configure
    dataset: {shape: [[3, 5]], scale: 0.5, zero_point: 0, to: u8, out.dtype: u8}
  EachPair:
    dataset: {dtype: [f16, f32], to: [i8, u8]}
    tests:
      Values:
        dataset: {combine: [{shape: [[3, 5, 67]]}, {zip: {scale: [0.5, 0.037], zero_point: [1, 100]}}]}
        vary: [fill]
      Rounding:
        description: An odd zero point shows whether it is added before or after the rounding.
        dataset:
          combine:
            - {shape: [[1031]], fill: ties}
            - pairwise: {scale: [0.5, 1, 3, 0.1, 0.0078125, 1e-3], zero_point: [0, 1, 127]}
      EveryValue: {dataset: {combine: [shapes.every_value, {scale: 0.25, zero_point: 7}]}}
  ZeroPoints:
    dataset:
      combine:
        - {shape: [[3, 67]], dtype: [f16, f32], scale: 0.25, fill: [uniform, ties]}
        - zip: {to: [i8, i8, u8, u8], zero_point: [-128, -5, 128, 255]}
