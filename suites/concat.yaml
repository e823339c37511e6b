# yaml-language-server: $schema=../docs/schema.json
operator: concat
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {a.shape: [3, 5], b.shape: [3, 0], c.present: false, valid: true}
        - {shape: [3, 5], b.shape: [2, 5], valid: false, error: other_axes}
        - {shape: [3, 5], c.shape: [15], valid: false, error: other_axes}
        - {shape: [3, 5], axis: 2, valid: false, error: axis}
  Configuration:
    fixture: configure
    dataset: {table: [{a.shape: [3, 1], b.shape: [3, 2], c.shape: [3, 4], out.shape: [3, 7]}]}
  Unequal:
    description: Each part starts where the last one ends, which need not be aligned.
    dataset:
      combine:
        - zip: {i: [1, 0, 8, 33, 3, 64], j: [16, 5, 0, 2, 67, 1], k: [3, 9, 17, 0, 1, 129]}
        - {axis: [0, 1, 2], dtype: [f32, u8], c.present: [true, false]}
      let:
        a.shape: "[i if d == axis else 3 + d for d in range(3)]"
        b.shape: "[j if d == axis else 3 + d for d in range(3)]"
        c.shape: "[k if d == axis else 3 + d for d in range(3)]"
  Models: {mode: nightly, dataset: {a.shape: [[1, 8, 2047, 128]], b.shape: [[1, 8, 1, 128]], c.present: false, axis: 2, dtype: bf16}}
