# yaml-language-server: $schema=../docs/schema.json
operator: channel_shuffle
tolerance: exact
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      zip:
        x.shape: [[4, 4, 4], [4, 4, 4], [4, 5, 4], [4, 4, 4], [4, 4, 4], [4, 4, 4]]
        x.dtype: [f32, u8, f32, f32, f32, f32]
        groups: [1, 2, 2, 4, 3, 2]
        valid: [false, false, false, false, false, true]
        error: [too_few_groups, output_dtype, output_shape, too_many_groups, divisible, null]
        out.dtype: f32
      let: {out.shape: "[4, 4, 4]"}
  MoreRefusals:
    fixture: validate
    dataset:
      table:
        - {shape: [4, 4], groups: 2, valid: false, error: rank}
        - {shape: [2, 6, 3, 3], groups: 0, valid: false, error: too_few_groups}
        - {shape: [2, 6, 3, 4], groups: 4, layout: NHWC, valid: false, error: divisible}
        - {shape: [2, 6, 3, 4], groups: 3, layout: NHWC, valid: true}
  Layouts:
    dataset: {layout: [NCHW, NHWC]}
    tests:
      Configuration: {fixture: configure, dataset: channel_shuffle.small}
      RunSmall:
        mode: precommit
        dataset: {combine: [channel_shuffle.small, {dtype: [u8, f16, f32]}]}
      RunLarge:
        mode: nightly
        dataset: {combine: [channel_shuffle.large, {dtype: [u8, f16, f32]}]}
      Groups:
        dataset: {groups: [2, 3, 4, 5, 8, 17], k: [2, 3, 8, 17], let: {shape: "[2, groups * k, 1, 3]"}}
