# yaml-language-server: $schema=../docs/schema.json
operator: transpose
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [2, 3], perm: [-1, 0], valid: true}
        - {shape: [2, 3], perm: [0], valid: false, error: perm}
        - {shape: [2, 3], perm: [1, 1], valid: false, error: perm}
        - {shape: [2, 3], perm: [0, 2], valid: false, error: perm}
        - {shape: [2, 3], perm: [1, 0], out.shape: [2, 3], valid: false, error: output_shape}
  Configuration:
    fixture: configure
    dataset: {shape: [[2, 3, 4]], perm: [[1, 2, 0]], out.shape: [[3, 4, 2]]}
  Orders:
    dataset: {combine: [{shape: [[2, 3, 4, 5]]}, transpose.orders]}
  Tiles:
    dataset:
      combine: [{m: [1, 3, 8, 16, 17, 32, 33, 65, 129], n: [1, 4, 7, 16, 17, 32, 33, 64, 130], perm: [[1, 0]]}]
      let: {shape: "[m, n]"}
  Ones:
    description: Kernels drop or merge axes of length 1, and then mistake the order.
    dataset:
      combine:
        - shape: [[2, 2, 1, 1], [1, 3, 1, 5], [3, 1, 4, 2], [1, 3, 4, 1], [2, 3, 0, 4]]
        - transpose.orders
  Shapes: {dataset: transpose.shapes}
