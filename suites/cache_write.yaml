# yaml-language-server: $schema=../docs/schema.json
operator: cache_write
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      combine:
        - {H: 2, D: 8, Dv: 4, P: 3}
        - table:
            - {T: 12, valid: true}
            - {T: 13, valid: false, error: room}
            - {T: 0, S: 0, valid: false, error: page_size}
            - {T: 2, v_cache.dtype: f16, valid: false, error: same_dtype}
  Slots:
    description: A negative slot is skipped, and does not count from the end. A page may be filled in order.
    dataset:
      combine:
        - {T: 4, H: 2, D: 64, Dv: 64, P: 3, S: 4, dtype: [f16, f32], slots.dtype: [i32, i64]}
        - slots.fill: [{values: [-1]}, {values: [-1, 0, -2, 5]}, {values: [11, 0, 4, 3]}, {values: [4, 5, 6, 7]}]
  Models: {mode: nightly, dataset: {combine: [model_layers.cache_write, {dtype: [f16, bf16]}]}}
