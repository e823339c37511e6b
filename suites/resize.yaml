# yaml-language-server: $schema=../docs/schema.json
operator: resize
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [1, 2, 3, 4], size: [1, 9], valid: true}
        - {shape: [1, 2, 3, 4], size: [0, 9], valid: false, error: size}
        - {shape: [1, 2, 0, 4], size: [3, 4], valid: false, error: empty}
        - {shape: [3, 4], size: [3, 4], valid: false, error: rank}
  Layouts:
    dataset: {layout: [NCHW, NHWC]}
    tests:
      Configuration: {fixture: configure, dataset: {shape: [[2, 3, 4, 5]], size: [[7, 2]], out.shape: [[2, 3, 7, 2]]}}
      Conventions:
        description: Ratios that are powers of two put pixels exactly on ties, for plain and for aligned corners.
        dataset:
          combine:
            - {shape: [[1, 3, 5, 8]], size: [[10, 4], [9, 8], [3, 35], [10, 16], [15, 24], [5, 8]], coordinates: [half_pixel, align_corners, asymmetric]}
            - concat: [{mode: linear}, {mode: nearest, rounding: [round_prefer_floor, round_prefer_ceil, floor, ceil]}]
      Halving:
        description: Whole ratios have code of their own.
        dataset: {shape: [[1, 3, 8, 12]], size: [[4, 6], [2, 3]], mode: [linear, nearest], coordinates: [half_pixel, align_corners, asymmetric]}
      LargeResults:
        description: Positions that 16 bits cannot hold.
        dataset: {shape: [[1, 1, 2, 700]], size: [[3, 2051]], mode: [linear, nearest], dtype: [f16, f32]}
      Models: {mode: nightly, dataset: {combine: [model_layers.resize, {dtype: [f16, f32]}]}}
