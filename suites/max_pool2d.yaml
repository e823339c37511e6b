# yaml-language-server: $schema=../docs/schema.json
operator: max_pool2d
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [1, 2, 5, 5], window: [3, 2], stride: [1, 2], padding: [1, 1], valid: true}
        - {shape: [1, 2, 5, 5], window: [3, 3], stride: [1, 1], padding: [2, 1], valid: false, error: half_window}
        - {shape: [1, 2, 5, 5], window: [6, 3], stride: [1, 1], valid: false, error: fits}
        - {shape: [1, 2, 5, 5], window: [2, 2], stride: [0, 1], valid: false, error: stride}
        - {shape: [1, 2, 5, 5], window: [2, 2], stride: [1, 1], dtype: i32, valid: false, error: dtype}
        - {shape: [5, 5], window: [2, 2], stride: [1, 1], valid: false, error: rank}
  Layouts:
    dataset: {layout: [NCHW, NHWC]}
    tests:
      Configuration: {fixture: configure, dataset: pooling.essential}
      Attributes: {dataset: pooling.attributes}
      RunLarge: {mode: nightly, dataset: {combine: [pooling.large, {dtype: [u8, f16, f32]}]}}
      Crossed: {dataset: pooling.crossed}
      PathValues:
        dataset:
          combine: [pooling.paths, {dtype: [f16, f32, i8, u8], fill: [special, runs, negative, limits]}]
      CeilMode:
        description: What overhangs the image never wins, even where every pixel is negative.
        dataset: {combine: [pooling.ceil_mode, {dtype: [f32, i8, qi8], fill: negative}]}
      Models: {mode: nightly, dataset: {combine: [model_layers.max_pool2d, {dtype: [f16, qu8]}]}}
  Quantised:
    tests:
      Validate: {fixture: validate, dataset: quantised.pooling_validity}
      RunSmall:
        dataset:
          combine:
            - quantised.pooling_scales
            - quantised.pooling_windows
            - {shape: [[2, 3, 13, 27]], layout: [NCHW, NHWC]}
