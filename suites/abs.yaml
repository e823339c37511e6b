# yaml-language-server: $schema=../docs/schema.json
operator: abs
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [3, 5], dtype: u8, valid: true}
        - {shape: [3, 5], dtype: i8, out.dtype: u8, valid: false, error: output_dtype}
  Configuration: {fixture: configure, dataset: shapes.small}
