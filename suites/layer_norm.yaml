# yaml-language-server: $schema=../docs/schema.json
operator: layer_norm
retype: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [3, 5], valid: true}
        - {shape: [3, 5], weight.shape: [3], valid: false, error: parameter_shape}
        - {shape: [3, 5], bias.shape: [1, 5], valid: false, error: parameter_shape}
        - {shape: [3, 5], weight.dtype: f16, valid: false, error: same_dtype}
        - {shape: [], valid: false, error: rank}
  Configuration: {fixture: configure, dataset: shapes.small}
  RunSmall: {mode: precommit, dataset: {combine: [shapes.small, dtypes.floats]}}
  RunLarge: {mode: nightly, dataset: {combine: [rowwise.large, {dtype: [f16, f32]}]}}
  Shapes: {dataset: {concat: [rowwise.shapes, {shape: [[5, 0]]}]}, vary: [inplace]}
  Strides: {dataset: rowwise.strided, vary: [memory, inplace]}
  Values: {dataset: rowwise.values, vary: [memory, fill, inplace]}
  Statistics:
    description: With ordinary weights and no bias, nothing hides an error in the mean or variance.
    dataset:
      combine:
        - {weight.fill: positive, bias.fill: zeros}
        - concat: [rowwise.long, {combine: [{shape: [[32, 4], [16, 64]]}, dtypes.floats]}]
    vary: [fill]
  Epsilon:
    dataset:
      combine: [dtypes.floats, {shape: [[32, 9]], x.fill: [scales, constant], epsilon: [1e-12, 1e-3, 0.5]}]
  EpsilonOnEachPath:
    tests:
      Shapes: {dataset: {combine: [rowwise.paths, {epsilon: 0.5}]}, vary: [inplace]}
      Strides: {dataset: {shape: [[3, 5, 9]], epsilon: 0.5}, vary: [memory]}
  Random:
    mode: nightly
    dataset: {pairwise: [shapes.random, dtypes.floats]}
    vary: [memory, fill, inplace]
