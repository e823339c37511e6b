backends: numpy
tests:
  Memory: {operator: exp, vary: memory, dataset: {shape: [[3, 5], [7]], dtype: [f16, f32]}}
  Fill: {operator: softmax, vary: [fill], dataset: {shape: [[4, 9]]}}
  Inplace: {operator: add, vary: [inplace], dataset: {a.shape: [[3, 5]], b.shape: [[3, 5], [5]]}}
  Together: {operator: tanh, vary: [memory, fill, inplace], dataset: {shape: [[4, 9], [2, 3, 5]]}}
  TwoInputs: {operator: mul, vary: [fill], dataset: {shape: [[4, 9]]}}
  Layouts:
    operator: max_pool2d
    vary: [memory]
    dataset: {shape: [[1, 2, 4, 5]], window: [[2, 2]], stride: [[1, 1]], layout: [NCHW, NHWC]}
  NamedColumnsStay:
    operator: layer_norm
    vary: [fill, inplace]
    dataset: {shape: [[4, 9]], weight.fill: positive, bias.fill: zeros}
  BoxesStay: {operator: crop_resize, vary: [fill], dataset: {shape: [[2, 4, 5, 3]], crop_size: [[2, 3]]}}
  PartlyOffered:
    description: A kernel gets the part of each added row that it declares.
    tests:
      Contiguous: {operator: tanh, backends: mine, vary: [memory, fill, inplace], dataset: {shape: [[4, 9]]}}
      Function: {operator: softmax, backends: mine, vary: [memory, inplace], dataset: {shape: [[4, 9]]}}
      Device: {operator: add, backends: device, vary: [memory, inplace], dataset: {shape: [[4, 9]]}}
  Retype:
    retype: true
    backends: [numpy, mine]
    tests:
      FewDtypes: {operator: softmax, dataset: {table: [{shape: [3, 5]}, {shape: [7], dtype: f32}]}}
      ManyWithoutF32: {operator: channel_shuffle, dataset: {shape: [[1, 6, 2, 3]], groups: 2, layout: NHWC}}
      Varied: {operator: softmax, vary: [fill], dataset: {shape: [[3, 5]]}}
      Off: {operator: softmax, retype: false, dataset: {shape: [[3, 5]]}}
