# yaml-language-server: $schema=../docs/schema.json
operator: elu
retype: true
generate: true
tests:
  Validate: {fixture: validate, dataset: elementwise.validity}
  Configuration: {fixture: configure, dataset: shapes.small}
  Sweeps: {dataset: elementwise.ranges}
