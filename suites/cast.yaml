# yaml-language-server: $schema=../docs/schema.json
operator: cast
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [3, 5], to: f16, valid: true}
        - {shape: [3, 5], to: i32, valid: false, error: to}
        - {shape: [3, 5], dtype: i32, to: f32, valid: false, error: dtype}
        - {shape: [3, 5], to: f16, out.dtype: f32, valid: false, error: output_dtype}
  Configuration:
    fixture: configure
    dataset: {zip: {shape: [[3, 5], []], to: [bf16, f64], out.dtype: [bf16, f64]}}
  EachPair:
    dataset: {combine: [dtypes.floats, {to: [f16, bf16, f32, f64]}]}
    tests:
      Tails:
        dataset: {shape: [[], [1], [0, 5], [7], [17], [33], [7, 1], [257], [4097], [65537]]}
      Values: {dataset: {shape: [[3, 5, 67]]}, vary: [fill, inplace]}
      EveryValue: {dataset: shapes.every_value}
      Midpoints: {dataset: {shape: [[16411], [7]], fill: ties}}
