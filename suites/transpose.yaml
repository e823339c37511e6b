# yaml-language-server: $schema=../docs/schema.json
operator: transpose
retype: true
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
  RunSmall:
    mode: precommit
    dataset: {combine: [{shape: [[2, 3, 4, 5]]}, transpose.orders]}
  RunLarge:
    mode: nightly
    dataset:
      combine:
        - zip: {shape: [[2051, 2053], [3, 64, 129, 131]], perm: [[1, 0], [0, 2, 3, 1]]}
        - dtype: [u8, f16, f32, i64]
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
  Shapes: {dataset: {concat: [transpose.shapes, {combine: [transpose.essential, dtypes.others]}]}}
  Strides: {dataset: transpose.strided, vary: [memory]}
  Values:
    dataset: {combine: [{shape: [[3, 5, 19]], perm: [[2, 0, 1]]}, dtypes.all]}
    vary: [memory, fill]
