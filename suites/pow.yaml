# yaml-language-server: $schema=../docs/schema.json
operator: pow
retype: true
generate: true
tests:
  Build:
    fixture: build
    dataset: pow.builds
  BuildValues:
    fixture: build
    dataset: pow.other_builds
  Validate:
    fixture: validate
    dataset:
      table:
        - {x.shape: [3, 5], y.shape: [1], valid: true}
        - {x.shape: [3, 5], y.shape: [5], valid: false, error: y_shape}
        - {shape: [3, 5], y.dtype: f64, valid: false, error: same_dtype}
        - {shape: [3, 5], dtype: i32, valid: false, error: dtype}
  Configuration: {fixture: configure, dataset: {x.shape: [[3, 5]], y.shape: [[3, 5], [1, 1, 1]]}}
  Attributes:
    dataset:
      combine: [{shape: [[15, 19]], fill: [pairs, integers, magnitudes]}, dtypes.floats, pow.attributes]
  OneExponent:
    description: Kernels have a shortcut for each common exponent, with special cases of its own.
    dataset:
      combine:
        - concat: [dtypes.floats, pow.attributes]
        - {x.shape: [[3, 23]], y.shape: [[1]], x.fill: pairs}
        - pow.exponents
  OneExponentShapes:
    dataset:
      pairwise:
        x.shape: [[], [1], [0, 3], [37], [4, 9], [1025]]
        y.shape: [[], [1], [1, 1, 1]]
        scale: [1, 2]
        shift: [0, 1]
    vary: [inplace]
  OneExponentStrides:
    dataset: {x.shape: [[5, 7]], y.shape: [[1]], y.fill: [{values: [2]}, {values: [0.5]}], scale: 1.5, shift: 4}
    vary: [memory, inplace]
  Sweeps:
    dataset:
      concat:
        - combine: [dtypes.sixteen_bit, {shape: [[256, 256]], x.fill: exhaustive}]
        - {shape: [[4099]], dtype: [f32, f64], x.fill: [{uniform: [0.5, 2]}], y.fill: [{uniform: [-120, 120]}]}
        - {shape: [[4099]], dtype: [f16, f32], x.fill: [{uniform: [-1.5, 1.5]}], y.fill: [{integers: [-40, 40]}]}
        - {shape: [[67]], dtype: [f32, f64], x.fill: [{choice: [-1, 1, -2, -0.5]}], y.fill: [limits, magnitudes]}
