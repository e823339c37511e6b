# yaml-language-server: $schema=../docs/schema.json
operator: add
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {a.shape: [3, 1], b.shape: [5], valid: true}
        - {a.shape: [3, 5], b.shape: [3], valid: false, error: broadcast}
        - {shape: [3, 5], b.dtype: f16, valid: false, error: same_dtype}
        - {a.shape: [3, 1], b.shape: [5], out.shape: [3, 1], valid: false, error: output_shape}
  Configuration: {fixture: configure, dataset: broadcast.all}
  BroadcastValues:
    description: A lone operand gets a shortcut, and 0 and 1 get shortcuts of their own.
    dataset: {concat: [broadcast.constants, {combine: [broadcast.essential, {fill: [pairs, limits]}]}]}
  Quantised:
    tests:
      Validate: {fixture: validate, dataset: quantised.sum_validity}
      RunSmall:
        dataset: {combine: [shapes.small, {concat: [quantised.sums, quantised.wide_sums]}]}
      RunSmallBroadcast: {dataset: {combine: [broadcast.essential, quantised.sums]}}
