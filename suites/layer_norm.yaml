# yaml-language-server: $schema=../docs/schema.json
operator: layer_norm
retype: true
generate: true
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
  Statistics:
    description: With ordinary weights and no bias, nothing hides an error in the mean or variance.
    dataset:
      combine:
        - {weight.fill: positive, bias.fill: zeros}
        - concat: [{shape: [[9, 4099]]}, {combine: [{shape: [[32, 4], [16, 64]]}, dtypes.floats]}]
        - x.fill: [uniform, magnitudes, scales, large_mean, constant, limits]
  Epsilon:
    dataset:
      combine: [dtypes.floats, {shape: [[32, 9]], x.fill: [scales, constant], epsilon: [1e-12, 1e-3, 0.5]}]
