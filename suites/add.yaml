# yaml-language-server: $schema=../docs/schema.json
operator: add
retype: true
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
  RunSmall: {mode: precommit, dataset: shapes.small}
  RunLarge: {mode: nightly, dataset: {combine: [shapes.big, {dtype: [f16, f32, u8]}]}}
  Shapes:
    dataset:
      concat: [shapes.edges, shapes.medium, shapes.thin_strided, {combine: [shapes.essential, dtypes.others]}]
  Broadcast:
    dataset: {concat: [broadcast.all, {combine: [broadcast.essential, dtypes.others]}]}
  BroadcastValues:
    description: A lone operand gets a shortcut, and 0 and 1 get shortcuts of their own.
    dataset: {concat: [broadcast.constants, {combine: [broadcast.essential, {fill: [pairs, limits]}]}]}
  BroadcastTails:
    dataset: broadcast.tails
    vary: [inplace]
  InPlace:
    dataset:
      combine:
        - inplace: [a, b]
        - concat: [shapes.essential, {combine: [{shape: [[5], [67]]}, dtypes.others]}]
  Strides:
    dataset: {concat: [elementwise.strided, broadcast.essential]}
    vary: [memory, inplace]
  Values:
    dataset: {combine: [{shape: [[3, 5, 19]]}, dtypes.all]}
    vary: [memory, fill, inplace]
  EveryValue:
    dataset: {combine: [shapes.every_value, {dtype: [f16, bf16, i8, u8]}]}
  Random:
    mode: nightly
    dataset: {pairwise: [shapes.random, {dtype: [f16, f32, i32]}]}
    vary: [memory, fill, inplace]
