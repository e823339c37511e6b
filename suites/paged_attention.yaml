# yaml-language-server: $schema=../docs/schema.json
operator: paged_attention
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      combine:
        - {B: 2, D: 8, Dv: 4}
        - table:
            - {S: 16, window_left: 0, valid: true}
            - {S: 0, valid: false, error: page_size}
            - {Hq: 3, valid: false, error: heads}
            - {window_left: -1, valid: false, error: window}
            - {P: 0, valid: false, error: values}
  Configuration: {fixture: configure, dataset: {B: 2, D: 8, Dv: 4, out.shape: [[2, 6, 4]]}}
  Pages:
    description: Two sequences share their first page, others lie out of order, and page 1 is all NaN.
    dataset:
      combine:
        - {B: 3, P: 6, S: 16, M: 3, D: 16, Dv: 16, table.fill: {values: [5, 2, 0, 5, 4, 1, 3, 1, 1]}}
        - lengths.fill: [{values: [48, 32, 16]}, {values: [33, 17, 1]}, {values: [47, 3, 0]}]
        - window_left: [null, 0, 16]
  LongSequences:
    description: Kernels split a long sequence, and join the parts by their maxima.
    dataset:
      combine:
        - {B: 2, Hq: 2, Hkv: 1, D: 8, Dv: 8, lengths.fill: {values: [1100, 513]}, dtype: [f16, f32], scale: [null, 8.0]}
        - zip: {S: [16, 256], M: [70, 5], P: [150, 12]}
  Heads:
    description: The usual head sizes have code of their own.
    dataset: {B: 3, S: 16, P: 4, M: 2, Hq: 4, Hkv: [1, 4], D: [64, 128], dtype: [f16, bf16], let: {Dv: D}}
  Models: {mode: nightly, dataset: {combine: [model_layers.paged_attention, {dtype: [f16, bf16]}]}}
