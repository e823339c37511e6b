# yaml-language-server: $schema=../docs/schema.json
operator: cos
retype: true
generate: true
tests:
  Validate: {fixture: validate, dataset: elementwise.validity}
  Configuration: {fixture: configure, dataset: shapes.small}
  Sweeps: {dataset: elementwise.ranges}
  NearZeros:
    description: Beside a multiple of pi/2, a short range reduction leaves no right digit.
    dataset:
      shape: [[131]]
      dtype: [f32, f64]
      fill: [{choice: [1.5707963267948966, 3.141592653589793, -4.71238898038469, 355, 52174, 103993, 1e22]}]
