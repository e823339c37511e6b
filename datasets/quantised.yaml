# yaml-language-server: $schema=../docs/schema.json
# Quantised rows. The scales, zero points and geometry are those that Arm Compute Library's
# ArithmeticAddition, ActivationLayer and PoolingLayer tests use; shapes are in NumPy's order.

# Most of the u8 sums saturate. The i8 ones share a scale, so each is a whole number of steps.
sums:
  table:
    - dtype: qu8
      a.quant: {scale: 0.019607844, zero_point: 20}
      b.quant: {scale: 0.007843138, zero_point: 10}
      out.quant: {scale: 0.003921569, zero_point: 5}
    - dtype: qi8
      a.quant: {scale: 0.5, zero_point: 20}
      b.quant: {scale: 0.5, zero_point: 10}
      out.quant: {scale: 0.5, zero_point: 5}

# 1, 2 and 5 parts in 32,768.
wide_sums:
  dtype: qi16
  a.quant: [{scale: 3.0517578125e-5}, {scale: 1.52587890625e-4}]
  b.quant: [{scale: 6.103515625e-5}, {scale: 1.52587890625e-4}]
  out.quant: [{scale: 1.52587890625e-4}]

sum_validity:
  table:
    - {shape: [2, 13, 32], dtype: qu8, valid: true}
    - {a.shape: [2, 13, 27], b.shape: [2, 13, 1], dtype: qi8, valid: true}
    - {shape: [2, 13, 32], a.dtype: qu8, b.dtype: qi16, valid: false, error: same_dtype}
    - {shape: [2, 13, 32], dtype: qu8, out.dtype: qi8, valid: false, error: output_dtype}
    - {a.shape: [2, 13, 32], b.shape: [2, 11, 48], dtype: qu8, valid: false, error: broadcast}

# The result keeps the input's scale.
activations:
  table:
    - {dtype: qu8, quant: {scale: 0.1, zero_point: 128}}
    - {dtype: qi8, quant: {scale: 0.5, zero_point: 10}}

wide_activations:
  table:
    - {dtype: qi16, quant: {scale: 3.0517578125e-5}}

# The result of a bounded function gets the scale that spans its range.
sigmoid:
  zip:
    - concat: [quantised.activations, quantised.wide_activations]
    - out.quant:
        - {scale: 0.00390625, zero_point: 0}
        - {scale: 0.00390625, zero_point: -128}
        - {scale: 3.0517578125e-5}

tanh:
  zip:
    - concat: [quantised.activations, quantised.wide_activations]
    - out.quant:
        - {scale: 0.0078125, zero_point: 128}
        - {scale: 0.0078125, zero_point: 0}
        - {scale: 3.0517578125e-5}

activation_validity:
  table:
    - {shape: [2, 13, 32], dtype: qu8, valid: true}
    - {shape: [2, 13, 27], dtype: qu8, out.dtype: qi8, valid: false, error: output_dtype}
    - {shape: [2, 13, 27], dtype: qu8, out.shape: [2, 13, 32], valid: false, error: output_shape}

pooling_scales:
  table:
    - dtype: qu8
      x.quant: {scale: 0.007843138, zero_point: 127}
      out.quant: {scale: 0.027450981, zero_point: 123}
    - dtype: qi8
      x.quant: {scale: 0.007843138, zero_point: -1}
      out.quant: {scale: 0.027450981, zero_point: -5}

pooling_windows:
  combine:
    - window: [[2, 2], [3, 3], [4, 4], [9, 9], [7, 3], [8, 7]]
    - zip:
        stride: [[1, 1], [1, 2], [2, 1], [2, 2]]
        padding: [[0, 0], [0, 0], [1, 1], [0, 1]]

pooling_validity:
  combine:
    - {dtype: qu8, stride: [[1, 1]]}
    - table:
        - {shape: [1, 2, 13, 27], window: [3, 3], valid: true}
        - {shape: [1, 5, 13, 15], window: [13, 15], out.shape: [1, 5, 1, 1], valid: true}
        - {shape: [1, 2, 13, 27], window: [3, 3], out.dtype: qi8, valid: false, error: output_dtype}
        - {shape: [1, 2, 13, 27], window: [3, 3], out.shape: [1, 2, 11, 30], valid: false, error: output_shape}
        - {shape: [1, 5, 13, 13], window: [13, 13], out.shape: [1, 5, 2, 2], valid: false, error: output_shape}
        - {shape: [1, 2, 13, 27], window: [2, 2], padding: [0, 2], valid: false, error: half_window}
        - {shape: [1, 2, 13, 27], window: [2, 2], padding: [2, 0], valid: false, error: half_window}
