# yaml-language-server: $schema=../docs/schema.json
operator: conv_transpose2d
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      combine:
        - x.shape: [[1, 4, 5, 5]]
        - table:
            - {weight.shape: [4, 3, 3, 3], groups: 2, stride: [2, 2], output_padding: [1, 1], valid: true}
            - {weight.shape: [3, 4, 3, 3], valid: false, error: weight_shape}
            - {weight.shape: [4, 3, 3, 3], groups: 3, valid: false, error: groups}
            - {weight.shape: [4, 3, 3, 3], stride: [2, 2], output_padding: [2, 0], valid: false, error: output_padding}
            - {weight.shape: [4, 3, 3, 3], padding: [4, 0], valid: false, error: fits}
  Layouts:
    dataset: {layout: [NCHW, NHWC]}
    tests:
      Configuration:
        fixture: configure
        dataset: {x.shape: [[2, 4, 5, 6]], weight.shape: [[4, 3, 3, 2]], groups: 2, stride: [[2, 3]], out.shape: [[2, 6, 11, 17]]}
      Upsampling:
        description: The usual ways to double an image have code of their own. A wider stride leaves only the bias between taps.
        dataset:
          combine:
            - {x.shape: [[2, 8, 5, 6]], dtype: [f16, f32]}
            - table:
                - {weight.shape: [8, 4, 2, 2], stride: [2, 2]}
                - {weight.shape: [8, 4, 4, 4], stride: [2, 2], padding: [1, 1]}
                - {weight.shape: [8, 4, 3, 3], stride: [2, 2], padding: [1, 1], output_padding: [1, 1]}
                - {weight.shape: [8, 1, 4, 4], stride: [2, 2], padding: [1, 1], groups: 8}
                - {weight.shape: [8, 4, 1, 2], stride: [3, 4]}
      Overlaps:
        description: Whether taps meet depends on the window, the stride and the dilation together.
        dataset:
          x.shape: [[1, 2, 4, 5]]
          weight.shape: [[2, 3, 2, 2], [2, 3, 3, 3]]
          stride: [[2, 2], [3, 3]]
          dilation: [[1, 1], [2, 2], [3, 3]]
      Models: {mode: nightly, dataset: {combine: [model_layers.conv_transpose2d, {dtype: [f16, f32]}]}}
