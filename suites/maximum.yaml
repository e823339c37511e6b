# yaml-language-server: $schema=../docs/schema.json
operator: maximum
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
  Configuration: {fixture: configure, dataset: broadcast.all}
  BroadcastValues:
    description: A lone operand gets a shortcut, and 0 and 1 get shortcuts of their own.
    dataset: {concat: [broadcast.constants, {combine: [broadcast.essential, {fill: [pairs, limits]}]}]}
