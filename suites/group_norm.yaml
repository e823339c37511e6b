# yaml-language-server: $schema=../docs/schema.json
operator: group_norm
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [2, 6, 3, 3], groups: 6, valid: true}
        - {shape: [2, 6, 3, 3], groups: 4, valid: false, error: groups}
        - {shape: [2, 6, 3, 3], groups: 2, weight.shape: [2], valid: false, error: shape}
  Configuration:
    fixture: configure
    dataset: {table: [{shape: [2, 6, 3, 5], groups: 3, out.shape: [2, 6, 3, 5]}]}
  SmallGroups:
    description: With few elements, the biased variance is far from the unbiased one.
    dataset: {shape: [[3, 6, 1, 2]], groups: [3, 6], layout: [NCHW, NHWC], x.fill: [uniform, scales]}
  LargeMeans:
    description: Many short groups have tight bounds, which a variance from raw squares misses.
    dataset: {shape: [[48, 2, 2, 4]], groups: 2, layout: [NCHW, NHWC], x.fill: large_mean}
  Models: {mode: nightly, dataset: {combine: [models.resnet50, {groups: 32, layout: [NCHW, NHWC]}]}}
