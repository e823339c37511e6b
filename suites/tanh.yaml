# yaml-language-server: $schema=../docs/schema.json
operator: tanh
retype: true
tests:
  Validate: {fixture: validate, dataset: elementwise.validity}
  Configuration: {fixture: configure, dataset: shapes.small}
  RunSmall: {mode: precommit, dataset: {combine: [shapes.small, dtypes.floats]}}
  RunLarge: {mode: nightly, dataset: {combine: [shapes.big, {dtype: [f16, f32]}]}}
  Shapes: {dataset: elementwise.shapes, vary: [inplace]}
  Strides: {dataset: elementwise.strided, vary: [memory, inplace]}
  Values: {dataset: elementwise.values, vary: [memory, fill, inplace]}
  Sweeps: {dataset: elementwise.sweeps}
  Random:
    mode: nightly
    dataset: {combine: [shapes.random, dtypes.floats]}
    vary: [memory, fill, inplace]
