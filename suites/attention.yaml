# yaml-language-server: $schema=../docs/schema.json
operator: attention
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      combine:
        - {B: 2, Lq: 3, Lk: 5, Dv: 4}
        - table:
            - {Hq: 4, Hkv: 2, D: 8, valid: true}
            - {Hq: 3, Hkv: 2, D: 8, valid: false, error: heads}
            - {D: 0, valid: false, error: head_size}
            - {D: 8, scale: 0.0, valid: false, error: scale}
            - {D: 8, softcap: -1.0, valid: false, error: softcap}
            - {D: 8, window: [-2, 0], valid: false, error: window}
            - {D: 8, mask.dtype: f16, valid: false, error: mask_dtype}
            - {D: 8, mask.shape: [2, 4, 3, 5], q.shape: [2, 6, 3, 8], valid: false, error: shape}
  Configuration:
    fixture: configure
    dataset: {B: 2, Lq: 3, Lk: 5, D: 8, Dv: 4, out.shape: [[2, 6, 3, 4]]}
  Unmasked:
    grad: true
    dataset: {mask.present: false}
    tests:
      Bands:
        description: Kernels skip the tiles that a band misses. Bottom right, the first queries may see no key.
        dataset:
          combine:
            - {B: 1, Hq: 2, Hkv: 1, D: 16, Dv: 16, align: [top_left, bottom_right]}
            - zip: {Lq: [1, 5, 128, 67, 150], Lk: [131, 3, 128, 150, 67]}
            - table: [{causal: true}, {causal: true, window: [64, 0]}, {window: [0, 0]}, {window: [-1, 33]}]
      Heads:
        description: The usual head sizes have code of their own, as has each way of sharing key heads.
        dataset:
          pairwise:
            - {D: [32, 64, 80, 128, 256]}
            - zip: {Hq: [3, 4, 8], Hkv: [3, 2, 1]}
            - {dtype: [f16, bf16, f32]}
            - {causal: [false, true]}
            - {B: 2, Lq: 9, Lk: 17}
          let: {Dv: D}
      PeakedScores:
        description: The maximum changes from tile to tile, and exp overflows unless it is subtracted.
        dataset: {B: 1, Hq: 2, Hkv: 1, Lq: 9, Lk: 300, D: 16, Dv: 16, scale: 8.0, dtype: [f16, f32]}
      LongSums:
        description: A narrow accumulator shows over many keys of much the same weight.
        dataset: {B: 1, Hq: 2, Hkv: 1, Lq: 3, Lk: 2100, D: 8, Dv: 8, scale: 0.01, v.fill: positive, dtype: [f16, bf16, f32]}
      Models: {mode: nightly, dataset: {combine: [model_layers.attention, {dtype: [f16, bf16]}]}}
  MaskDtypes:
    dataset: {q.shape: [[2, 6, 9, 16]], Lk: 35, Dv: 16, dtype: [f16, bf16], mask.dtype: [bool, f32], mask.shape: [[2, 1, 1, 35], [1, 1, 9, 35]]}
  HiddenRows:
    grad: true
    description: A query that sees no key gives 0, and one that sees none in its first tiles is unharmed.
    dataset:
      combine:
        - {B: 2, Lq: 9, D: 16, Dv: 16, Lk: [2, 260], causal: [false, true], Hq: 2, Hkv: 1}
        - table:
            - {mask.dtype: bool, mask.fill: zeros}
            - {mask.dtype: bool, mask.fill: sparse}
            - {mask.fill: {choice: [-.inf, -.inf, -.inf, 0.5]}}
            - {mask.fill: {runs: [-.inf]}}
