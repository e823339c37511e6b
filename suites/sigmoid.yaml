# yaml-language-server: $schema=../docs/schema.json
operator: sigmoid
retype: true
generate: true
tests:
  Validate: {fixture: validate, dataset: elementwise.validity}
  Configuration: {fixture: configure, dataset: shapes.small}
  Sweeps: {dataset: elementwise.ranges}
  Quantised:
    tests:
      Validate: {fixture: validate, dataset: quantised.activation_validity}
      RunSmall: {dataset: {combine: [shapes.small, quantised.sigmoid]}}
