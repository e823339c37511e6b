# yaml-language-server: $schema=../docs/schema.json
operator: avg_pool2d
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [1, 2, 5, 5], window: [3, 2], stride: [1, 2], padding: [1, 1], valid: true}
        - {shape: [1, 2, 5, 5], window: [3, 3], stride: [1, 1], padding: [2, 1], valid: false, error: half_window}
        - {shape: [1, 2, 5, 5], window: [6, 3], stride: [1, 1], ceil_mode: true, valid: false, error: fits}
        - {shape: [1, 2, 5, 5], window: [2, 2], stride: [0, 1], valid: false, error: stride}
        - {shape: [1, 2, 5, 5], window: [2, 2], stride: [1, 1], dtype: u8, valid: false, error: dtype}
  Layouts:
    dataset: {layout: [NCHW, NHWC]}
    tests:
      Configuration: {fixture: configure, dataset: {concat: [pooling.essential, pooling.ceil_mode]}}
      Divisors:
        description: Padding counts or not, and what overhangs it in ceil mode never does.
        dataset:
          combine:
            - concat: [pooling.paths, pooling.ceil_mode]
            - {count_include_pad: [true, false], dtype: [f32, qu8]}
      WholeImage:
        description: A sum that 16 bits cannot hold.
        dataset: {shape: [[1, 9, 33, 35]], window: [[33, 35]], stride: [[1, 1]], dtype: [f16, bf16, f32, qu8], fill: positive}
      Saturation:
        description: With a finer scale than the input's, results reach both ends of their dtype.
        dataset:
          combine: [pooling.paths, {dtype: [qu8, qi8], out.quant: {scale: 0.001, zero_point: 3}}]
      Attributes: {mode: nightly, dataset: {combine: [pooling.attributes, {ceil_mode: [false, true], count_include_pad: [true, false]}]}}
      Crossed: {mode: nightly, dataset: {combine: [pooling.crossed, {ceil_mode: true, count_include_pad: [true, false]}]}}
      Models: {mode: nightly, dataset: {combine: [model_layers.avg_pool2d, {dtype: [f16, qi8]}]}}
  Quantised:
    tests:
      Validate: {fixture: validate, dataset: quantised.pooling_validity}
      RunSmall:
        dataset:
          combine:
            - quantised.pooling_scales
            - quantised.pooling_windows
            - {shape: [[2, 3, 13, 27]], layout: [NCHW, NHWC], count_include_pad: false}
