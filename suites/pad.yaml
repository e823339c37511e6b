# yaml-language-server: $schema=../docs/schema.json
operator: pad
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [3], padding: [[3, 3]], mode: symmetric, valid: true}
        - {shape: [3], padding: [[3, 0]], mode: reflect, valid: false, error: too_wide}
        - {shape: [0], padding: [[1, 0]], mode: edge, valid: false, error: too_wide}
        - {shape: [3], padding: [[-1, 0]], valid: false, error: padding}
        - {shape: [3], padding: [[1, 1], [1, 1]], valid: false, error: padding}
        - {shape: [3], padding: [[1, 1]], dtype: u8, value: -1, valid: false, error: value}
  Configuration:
    fixture: configure
    dataset: {table: [{shape: [2, 3, 4], padding: [[1, 0], [2, 3]], out.shape: [2, 4, 9]}]}
  Widest:
    description: As much as each mode allows, on both sides and in the corners.
    dataset:
      concat:
        - {shape: [[2, 4, 9]], padding: [[[3, 3], [8, 8]]], mode: reflect}
        - {shape: [[2, 4, 9]], padding: [[[4, 4], [9, 9]]], mode: [symmetric, wrap]}
        - {shape: [[2, 1, 1]], padding: [[[5, 2], [33, 67]], [[0, 0]]], mode: [constant, edge]}
  Borders:
    description: The value reaches the border whole, though float32 cannot hold some of these.
    dataset:
      combine:
        - {shape: [[3, 5]], padding: [[[1, 2]]]}
        - concat:
            - {dtype: [f16, f32, f64], value: [-.inf, .nan, -0.0, 0.1]}
            - {dtype: [i32, i64], value: 16777217}
  Models: {mode: nightly, dataset: {combine: [models.mobilenet_v3, {padding: [[[0, 1], [0, 1]]], mode: [constant, reflect]}]}}
