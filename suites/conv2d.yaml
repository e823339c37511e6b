# yaml-language-server: $schema=../docs/schema.json
operator: conv2d
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      combine:
        - x.shape: [[1, 4, 5, 5]]
        - table:
            - {weight.shape: [6, 2, 3, 3], groups: 2, valid: true}
            - {weight.shape: [6, 3, 3, 3], valid: false, error: weight_shape}
            - {weight.shape: [5, 2, 3, 3], groups: 2, valid: false, error: groups}
            - {weight.shape: [6, 4, 3, 3], bias.shape: [4], valid: false, error: bias_shape}
            - {weight.shape: [6, 4, 3, 3], stride: [0, 1], valid: false, error: stride}
            - {weight.shape: [6, 4, 3, 3], padding: [0, -1], valid: false, error: padding}
            - {weight.shape: [6, 4, 3, 3], dilation: [3, 1], valid: false, error: fits}
            - {weight.shape: [6, 4, 3, 3], dtype: i8, valid: false, error: dtype}
  Layouts:
    dataset: {layout: [NCHW, NHWC]}
    tests:
      Configuration: {fixture: configure, dataset: conv2d.essential}
      Attributes: {dataset: conv2d.attributes}
      RunLarge: {mode: nightly, dataset: {combine: [conv2d.large, {dtype: [f16, f32]}]}}
      Crossed: {dataset: {concat: [conv2d.wide, conv2d.crossed]}}
      PathValues: {dataset: {combine: [conv2d.paths, {x.fill: [special, scales]}]}}
      PathDtypes: {dataset: {combine: [conv2d.paths, dtypes.other_floats]}}
      PathStrides: {dataset: conv2d.strided, vary: [memory]}
      QuantisedPaths:
        description: Padding is the zero point, and each output channel may have a scale of its own.
        dataset:
          combine:
            - conv2d.paths
            - table: [{dtype: qu8}, {dtype: qi8, weight.quant: {axis: 0}}, {dtype: qu8, weight.dtype: qi8, weight.quant: {axis: 0}}]
      Models:
        mode: nightly
        dataset: {combine: [model_layers.conv2d, {table: [{dtype: f16}, {dtype: qi8, weight.quant: {axis: 0}}]}]}
