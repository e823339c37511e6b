# yaml-language-server: $schema=../docs/schema.json
operator: varlen_attention
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      combine:
        - {Tq: 7, Tk: 9, D: 8, Dv: 4}
        - table:
            - {B: 1, valid: true}
            - {B: 0, valid: false, error: batch}
            - {Hq: 3, valid: false, error: heads}
            - {q_offsets.shape: [3], k_offsets.shape: [4], valid: false, error: shape}
            - {q_offsets.dtype: i32, k_offsets.dtype: i64, valid: false, error: same_dtype}
  Configuration: {fixture: configure, dataset: {Tq: 7, Tk: 9, D: 8, Dv: 4, out.shape: [[7, 6, 4]]}}
  Sequences:
    dataset:
      combine:
        - {B: 4, Hq: 2, Hkv: 1, D: 16, Dv: 16}
        - table:
            - {causal: false}
            - {causal: true}
            - {causal: true, align: bottom_right}
            - {causal: true, align: bottom_right, window: [17, 0]}
    tests:
      Empty:
        description: A sequence may lack queries, keys or both, at either end or between others.
        dataset:
          combine:
            - {Tq: 9, Tk: 12}
            - table:
                - {q_offsets.fill: {values: [0, 0, 4, 9, 9]}, k_offsets.fill: {values: [0, 0, 7, 12, 12]}}
                - {q_offsets.fill: {values: [0, 3, 3, 5, 9]}, k_offsets.fill: {values: [0, 5, 10, 10, 12]}}
      Tiles:
        description: Sequences start and end inside tiles, and the longest is not the first.
        dataset:
          table:
            - {Tq: 200, Tk: 200, q_offsets.fill: {values: [0, 1, 65, 195, 200]}, k_offsets.fill: {values: [0, 1, 65, 195, 200]}}
            - {Tq: 36, Tk: 400, q_offsets.fill: {values: [0, 1, 2, 35, 36]}, k_offsets.fill: {values: [0, 3, 260, 336, 400]}}
  Heads:
    description: The usual head sizes have code of their own.
    dataset: {Tq: 9, Tk: 21, Hq: 4, Hkv: [1, 4], D: [64, 128], dtype: [f16, bf16], let: {Dv: D}}
  Models: {mode: nightly, dataset: {combine: [model_layers.varlen_attention, {dtype: [f16, bf16]}]}}
