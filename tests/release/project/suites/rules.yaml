description: Every rule of every built-in operator. A row breaks one rule alone wherever it can.
fixture: validate
backends: contract
tests:
  Unary:
    dataset:
      table:
        - {shape: [3], valid: true}
        - {shape: [3], dtype: i32, valid: false, error: dtype}
        - {shape: [3], out.shape: [4], valid: false, error: output_shape}
        - {shape: [3], out.dtype: f16, valid: false, error: output_dtype}
        - {shape: [3], dtype: u8, valid: false}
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
        - {a.shape: [3, 1], b.shape: [5], valid: true}
        - {shape: [3], b.dtype: f16, valid: false, error: same_dtype}
        - {a.shape: [3], b.shape: [5], valid: false, error: broadcast}
    tests:
      Add: {operator: add}
      Mul: {operator: mul}
  Pow:
    operator: pow
    dataset:
      table:
        - {shape: [3], valid: true}
        - {shape: [3], dtype: i32, valid: false, error: dtype}
        - {shape: [3], y.dtype: f16, valid: false, error: same_dtype}
        - {x.shape: [3], y.shape: [2], valid: false, error: y_shape}
  Cast:
    operator: cast
    dataset:
      table:
        - {shape: [3], to: f16, valid: true}
        - {shape: [3], to: f16, dtype: i32, valid: false, error: dtype}
        - {shape: [3], to: i32, valid: false, error: to}
  Quantize:
    operator: quantize
    dataset:
      combine:
        - {shape: [[3]], zero_point: 0}
        - table:
            - {scale: 0.5, to: i8, valid: true}
            - {scale: 0.5, to: i8, dtype: f64, valid: false, error: dtype}
            - {scale: 0.5, to: i16, valid: false, error: to}
            - {scale: 0, to: i8, valid: false, error: scale}
  Softmax:
    operator: softmax
    dataset:
      table:
        - {shape: [3, 5], axis: 1, valid: true}
        - {shape: [3, 5], dtype: i32, valid: false, error: dtype}
        - {shape: [3, 5], axis: 2, valid: false, error: axis}
  Argmax:
    operator: argmax
    dataset:
      table:
        - {shape: [3, 5], valid: true}
        - {shape: [3, 5], axis: -3, valid: false, error: axis}
        - {shape: [3, 0], valid: false, error: empty_axis}
  LayerNorm:
    operator: layer_norm
    dataset:
      table:
        - {shape: [3, 5], valid: true}
        - {shape: [3, 5], dtype: i32, valid: false, error: dtype}
        - {shape: [3, 5], weight.dtype: f16, valid: false, error: same_dtype}
        - {shape: [], valid: false, error: rank}
        - {shape: [3, 5], weight.shape: [3], valid: false, error: parameter_shape}
        - {shape: [3, 5], bias.shape: [1, 5], valid: false, error: parameter_shape}
        - {shape: [3, 5], epsilon: -1, valid: false, error: epsilon}
  L2Normalize:
    operator: l2_normalize
    dataset:
      table:
        - {shape: [3, 5], axes: [1], valid: true}
        - {shape: [3, 5], axes: [1], dtype: i32, valid: false, error: dtype}
        - {shape: [3, 5], axes: [1, -1], valid: false, error: axes}
        - {shape: [3, 5], axes: [1], epsilon: 0, valid: false, error: epsilon}
  ReduceSum:
    operator: reduce_sum
    dataset:
      table:
        - {shape: [3, 5], axes: [1], valid: true}
        - {shape: [3, 5], axes: [1], dtype: i64, valid: false, error: dtype}
        - {shape: [3, 5], axes: [], valid: false, error: axes}
        - {shape: [3, 5], axes: [2], valid: false, error: axes}
  Matmul:
    operator: matmul
    dataset:
      table:
        - {a.shape: [2, 3], b.shape: [3, 4], valid: true}
        - {shape: [3, 3], dtype: i32, valid: false, error: dtype}
        - {shape: [3, 3], b.dtype: f16, valid: false, error: same_dtype}
        - {a.shape: [3], b.shape: [3, 4], valid: false, error: rank}
        - {a.shape: [2, 3], b.shape: [4, 4], valid: false, error: inner}
        - {a.shape: [2, 2, 3], b.shape: [5, 3, 4], valid: false, error: broadcast}
  Transpose:
    operator: transpose
    dataset:
      table:
        - {shape: [3, 5], perm: [1, 0], valid: true}
        - {shape: [3, 5], perm: [1, 1], valid: false, error: perm}
  ChannelShuffle:
    operator: channel_shuffle
    dataset:
      table:
        - {shape: [1, 6, 2, 2], groups: 3, valid: true}
        - {shape: [1, 1, 6, 2, 2], groups: 3, valid: false, error: rank}
        - {shape: [1, 6, 2, 2], groups: 1, valid: false, error: too_few_groups}
        - {shape: [1, 6, 2, 2], groups: 6, valid: false, error: too_many_groups}
        - {shape: [1, 6, 2, 2], groups: 4, layout: NHWC, valid: false, error: divisible}
  Conv2d:
    operator: conv2d
    dataset:
      table:
        - &conv {x.shape: [1, 4, 5, 5], weight.shape: [6, 4, 3, 3], valid: true}
        - {<<: *conv, dtype: i8, valid: false, error: dtype}
        - {<<: *conv, bias.dtype: f16, valid: false, error: same_dtype}
        - {<<: *conv, x.shape: [4, 5, 5], valid: false, error: rank}
        - {<<: *conv, stride: [0, 1], valid: false, error: stride}
        - {<<: *conv, padding: [0, -1], valid: false, error: padding}
        - {<<: *conv, dilation: [1, 0], valid: false, error: dilation}
        - {<<: *conv, weight.shape: [6, 3, 3, 3], valid: false, error: weight_shape}
        - {<<: *conv, weight.shape: [5, 2, 3, 3], groups: 2, valid: false, error: groups}
        - {<<: *conv, bias.shape: [4], valid: false, error: bias_shape}
        - {<<: *conv, dilation: [3, 1], valid: false, error: fits}
  MaxPool2d:
    operator: max_pool2d
    dataset:
      table:
        - &pool {shape: [1, 2, 5, 5], window: [2, 2], stride: [1, 1], valid: true}
        - {<<: *pool, dtype: i32, valid: false, error: dtype}
        - {<<: *pool, shape: [2, 5, 5], valid: false, error: rank}
        - {<<: *pool, stride: [1, 0], valid: false, error: stride}
        - {<<: *pool, padding: [-1, 0], valid: false, error: padding}
        - {<<: *pool, window: [0, 2], valid: false, error: window}
        - {<<: *pool, padding: [2, 0], valid: false, error: half_window}
        - {<<: *pool, window: [6, 2], valid: false, error: fits}
  CropResize:
    operator: crop_resize
    dataset:
      table:
        - &crop {shape: [1, 5, 5, 3], crop_size: [2, 3], valid: true}
        - {<<: *crop, dtype: i8, valid: false, error: dtype}
        - {<<: *crop, shape: [5, 5, 3], valid: false, error: rank}
        - {<<: *crop, shape: [1, 0, 5, 3], valid: false, error: empty}
        - {<<: *crop, boxes.shape: [3, 5], valid: false, error: boxes}
        - {<<: *crop, boxes.dtype: f16, valid: false, error: boxes}
        - {<<: *crop, box_index.shape: [2], valid: false, error: box_index}
        - {<<: *crop, box_index.dtype: i64, valid: false, error: box_index}
        - {<<: *crop, crop_size: [0, 3], valid: false, error: crop_size}
        - {<<: *crop, method: area, valid: false, error: method}
        - {<<: *crop, extrapolation: .inf, valid: false, error: extrapolation}
  AnyDtype:
    description: These take every dtype, so no row can break their rule `dtype`. It is still a name.
    dataset: {shape: [[6, 2, 2]], valid: true, error: dtype}
    tests:
      Add: {operator: add}
      Mul: {operator: mul}
      Argmax: {operator: argmax}
      Transpose: {operator: transpose, dataset: {perm: [[2, 1, 0]]}}
      ChannelShuffle: {operator: channel_shuffle, dataset: {groups: 2}}
  Own:
    operator: rms_norm
    dataset:
      table:
        - {x.shape: [3, 5], weight.shape: [5], valid: true}
        - {x.shape: [3, 5], weight.shape: [3], valid: false, error: reference}
