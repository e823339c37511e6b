# yaml-language-server: $schema=../valfw.schema.json
# `valfw audit` shows which faults these tests would miss; `valfw rows NAME` lists a dataset.
operator: leaky_relu
tests:
  Shapes:
    description: Tails, sizes around powers of two, axes of 0 and 1, and very long axes.
    dataset: shapes.edges
  Strides:
    description: Strided, reversed and misaligned tensors, and calls in place.
    dataset: {shape: [[37], [2, 3, 4, 9]]}
    vary: [memory, inplace]
  Values:
    description: NaN, infinities, subnormals, and large and small magnitudes, in each dtype.
    dataset: {shape: [[3, 5, 67]], dtype: [f16, bf16, f32, f64]}
    vary: [fill]
  Slopes:
    dataset: {shape: [[7, 13]], slope: [0.2, 3.0, -1.0]}
  Large:
    mode: nightly
    dataset: {concat: [shapes.big, shapes.random]}
