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
  SmallTypes:
    dataset: {saturate: [false, true]}
    tests:
      FromEveryValue:
        description: 256 elements hold every value of an 8-bit type.
        dataset:
          combine: [dtypes.small, {to: [f16, f32, f8e4m3, f8e5m2], shape: [[256]], fill: exhaustive}]
      ToEachType:
        dataset: {to: [f8e4m3, f8e5m2, f8e4m3fnuz, f8e5m2fnuz, f8e8m0, f4e2m1, i4, u4, bool]}
        tests:
          EveryHalf: {dataset: {combine: [shapes.every_value, {dtype: f16}]}}
          Midpoints: {dataset: {shape: [[4099]], dtype: [f32, f64], fill: ties}}
          OddRows: {dataset: {shape: [[3, 7]], fill: special}}
