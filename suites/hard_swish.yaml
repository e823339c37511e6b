# yaml-language-server: $schema=../docs/schema.json
operator: hard_swish
retype: true
generate: true
tests:
  Validate: {fixture: validate, dataset: elementwise.validity}
  Configuration: {fixture: configure, dataset: shapes.small}
  Knees:
    description: The pieces meet at -3 and 3.
    dataset:
      combine:
        - dtypes.floats
        - {shape: [[131]], fill: [{choice: [-3.01, -3, -2.99, -1.5, 0, 2.99, 3, 3.01]}]}
  Models: {mode: nightly, dataset: models.mobilenet_v3}
  Quantised:
    tests:
      Validate: {fixture: validate, dataset: quantised.activation_validity}
      RunSmall: {dataset: {combine: [shapes.small, quantised.activations]}}
