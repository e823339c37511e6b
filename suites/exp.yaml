# yaml-language-server: $schema=../docs/schema.json
operator: exp
retype: true
generate: true
tests:
  Validate: {fixture: validate, dataset: elementwise.validity}
  Configuration:
    fixture: configure
    dataset: {combine: [{concat: [shapes.small, shapes.large]}, {dtype: f32}]}
  FP32:
    dataset: {dtype: f32, fill: [{uniform: [-1, 1]}]}
    tolerance: {rel: 1e-6}
    tests: &sizes
      RunSmall: {mode: precommit, dataset: shapes.small}
      RunLarge: {mode: nightly, dataset: shapes.large}
  FP16:
    dataset: {dtype: f16, fill: [{uniform: [-1, 1]}]}
    tolerance: {rel: 0.01}
    tests: *sizes
  Sweeps: {dataset: elementwise.ranges}
