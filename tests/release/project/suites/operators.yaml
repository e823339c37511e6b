description: Every built-in operator, with its defaults and with each of its attributes.
backends: [numpy, unported]
tests:
  Unary:
    dataset: {shape: [[3, 5]]}
    tests:
      Exp: {operator: exp}
      Log: {operator: log}
      Sqrt: {operator: sqrt}
      Tanh: {operator: tanh}
      Sigmoid: {operator: sigmoid}
      Gelu: {operator: gelu}
  Binary:
    dataset:
      table:
        - {shape: [3, 5]}
        - {a.shape: [3, 1], b.shape: [5], dtype: i16}
        - {shape: [3, 5], b.shape: [], inplace: a}
    tests:
      Add: {operator: add}
      Mul: {operator: mul}
  Pow:
    operator: pow
    dataset:
      table:
        - {shape: [3, 5]}
        - {x.shape: [3, 5], y.shape: [1], scale: 2, shift: 0.5}
  Cast: {operator: cast, dataset: {shape: [[9]], to: [f16, bfloat16]}}
  Quantize:
    operator: quantize
    dataset: {shape: [[9]], scale: 0.25, zero_point: 3, to: [i8, u8]}
  Softmax: {operator: softmax, dataset: {table: [{shape: [3, 5]}, {shape: [3, 5], axis: 0}]}}
  Argmax: {operator: argmax, dataset: {table: [{shape: [3, 5]}, {shape: [3, 5], axis: -2, dtype: u8}]}}
  LayerNorm:
    operator: layer_norm
    dataset:
      table:
        - {shape: [3, 5]}
        - {x.shape: [2, 3, 5], epsilon: 1e-3}
        - {x.shape: [3, 5], weight.shape: [5], bias.shape: [5], bias.fill: zeros}
  L2Normalize:
    operator: l2_normalize
    dataset: {table: [{shape: [3, 5], axes: [-1]}, {shape: [2, 3, 5], axes: [0, 2], epsilon: 0.5}]}
  ReduceSum:
    operator: reduce_sum
    dataset: {table: [{shape: [3, 5], axes: [0]}, {shape: [3, 5], axes: [0, 1], keepdims: true, dtype: i8}]}
  Matmul:
    operator: matmul
    dataset: {table: [{shape: [4, 4]}, {a.shape: [2, 3, 4], b.shape: [4, 5], dtype: u8}]}
  Transpose: {operator: transpose, dataset: {shape: [[2, 3, 4]], perm: [[2, 0, 1]]}}
  CropResize:
    operator: crop_resize
    dataset:
      table:
        - {shape: [2, 5, 6, 3], crop_size: [2, 3]}
        - {x.shape: [2, 5, 6, 3], dtype: u8, boxes.shape: [7, 4], crop_size: [4, 1], method: nearest}
        - {shape: [2, 5, 6, 3], boxes.fill: {uniform: [-1, 2]}, crop_size: [2, 2], extrapolation: -7.5}
        - {shape: [2, 5, 6, 3], boxes.shape: [2, 4], box_index.shape: [2], box_index.fill: {values: [1, 0]}, crop_size: [2, 2]}
  Images:
    dataset: {concat: [{table: [{}]}, {layout: [NCHW, NHWC]}]}
    tests:
      ChannelShuffle:
        operator: channel_shuffle
        dataset: {shape: [[2, 6, 3, 4], [6, 3, 4]], groups: 3}
      Conv2d:
        operator: conv2d
        dataset:
          table:
            - {shape: [1, 4, 5, 6], weight.shape: [3, 4, 2, 3]}
            - x.shape: [2, 4, 7, 6]
              weight.shape: [6, 2, 3, 2]
              bias.shape: [6]
              stride: [2, 1]
              padding: [1, 0]
              dilation: [1, 2]
              groups: 2
      MaxPool2d:
        operator: max_pool2d
        dataset:
          table:
            - {shape: [1, 3, 5, 6], window: [2, 3], stride: [1, 2]}
            - {shape: [1, 3, 5, 6], window: [3, 3], stride: [2, 2], padding: [1, 1], dtype: i8}
