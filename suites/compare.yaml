# yaml-language-server: $schema=../docs/schema.json
operator: compare
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {a.shape: [3, 1], b.shape: [5], relation: eq, valid: true}
        - {a.shape: [3, 5], b.shape: [3], relation: eq, valid: false, error: broadcast}
        - {shape: [3, 5], b.dtype: f16, relation: eq, valid: false, error: same_dtype}
  Configuration:
    fixture: configure
    dataset: {table: [{a.shape: [3, 1], b.shape: [5], relation: eq, out.shape: [3, 5], out.dtype: bool}]}
  Neighbours:
    description: Integers that differ by 1 become equal in a float, and subtracting wraps.
    dataset:
      combine:
        - {shape: [[131]], relation: [lt, ge, eq]}
        - table:
            - {dtype: i32, fill: {choice: [16777216, 16777217, -2147483648]}}
            - {dtype: i64, fill: {choice: [9007199254740992, 9007199254740993, -9223372036854775808]}}
