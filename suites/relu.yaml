# yaml-language-server: $schema=../docs/schema.json
operator: relu
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [3, 5], dtype: i8, valid: true}
        - {shape: [3, 5], dtype: u8, valid: false, error: dtype}
  Configuration: {fixture: configure, dataset: shapes.small}
  Models: {mode: nightly, dataset: models.resnet50}
  Quantised:
    tests:
      Validate: {fixture: validate, dataset: quantised.activation_validity}
      RunSmall: {dataset: {combine: [shapes.small, quantised.activations]}}
