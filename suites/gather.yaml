# yaml-language-server: $schema=../docs/schema.json
operator: gather
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [0, 5], K: 0, valid: true}
        - {shape: [0, 5], K: 1, valid: false, error: values}
        - {shape: [3, 5], axis: 2, valid: false, error: axis}
        - {shape: [3, 5], indices.dtype: f32, valid: false, error: dtype}
  Configuration:
    fixture: configure
    dataset: {table: [{shape: [2, 3, 4], K: 7, axis: 1, out.shape: [2, 7, 4]}]}
  Models: {mode: nightly, dataset: {shape: [[30522, 768]], K: 512, dtype: f16, indices.dtype: i64, note: BERT's embeddings}}
