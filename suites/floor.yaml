# yaml-language-server: $schema=../docs/schema.json
operator: floor
retype: true
generate: true
tests:
  Validate: {fixture: validate, dataset: elementwise.validity}
  Configuration: {fixture: configure, dataset: shapes.small}
  Traps:
    description: Adding a half, or going through an integer, is wrong for these.
    dataset:
      combine:
        - shape: [[131]]
        - zip:
            dtype: [f32, f64]
            fill:
              - {choice: [0.49999997, -0.49999997, -1e-30, 2.5, -3.5, 8388607.5, 8388609, -3e9]}
              - {choice: [0.49999999999999994, -1e-300, 2.5, -3.5, 4503599627370497.0, -1e19]}
