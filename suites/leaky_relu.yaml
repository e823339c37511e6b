# yaml-language-server: $schema=../docs/schema.json
operator: leaky_relu
retype: true
generate: true
tests:
  Validate: {fixture: validate, dataset: elementwise.validity}
  Configuration: {fixture: configure, dataset: shapes.small}
  Slopes:
    description: max(x, alpha * x) is right only for a slope from 0 to 1.
    dataset: {shape: [[131]], alpha: [0.0, -0.5, 1.0], fill: [uniform, special]}
  Quantised:
    tests:
      Validate: {fixture: validate, dataset: quantised.activation_validity}
      RunSmall: {dataset: {combine: [shapes.small, quantised.activations, {alpha: [0.5, 1.0]}]}}
