# yaml-language-server: $schema=../docs/schema.json
operator: where
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {condition.shape: [3, 1], a.shape: [5], b.shape: [], valid: true}
        - {condition.shape: [3], a.shape: [5], b.shape: [5], valid: false, error: broadcast}
        - {shape: [5], condition.dtype: u8, valid: false, error: dtype}
  Configuration:
    fixture: configure
    dataset: {table: [{condition.shape: [3, 1], a.shape: [5], b.shape: [], out.shape: [3, 5], out.dtype: f32}]}
  Masks:
    description: What is not chosen must not reach the result, as it does in c*a + (1-c)*b.
    dataset: {shape: [[5, 67]], condition.fill: [uniform, zeros, ones], a.fill: special, b.fill: special}
