backends: [contract, mine]
tests:
  Validate:
    fixture: validate
    tests:
      ByRaising:
        operator: softmax
        dataset: {zip: {shape: [[3, 5], [3, 5]], axis: [1, 2], valid: [true, false]}}
      ByCallable:
        operator: channel_shuffle
        dataset:
          combine:
            - {shape: [[1, 6, 2, 5]], dtype: u8, layout: NHWC}
            - table:
                - {groups: 3, valid: true}
                - {groups: 5, valid: false, error: divisible}
                - {groups: 3, out.shape: [1, 6, 2, 4], valid: false, error: output_shape}
  Configure:
    fixture: configure
    tests:
      Pair: {operator: pow, dataset: shapes.ours}
      Info: {operator: channel_shuffle, dataset: {shape: [[1, 6, 2, 5]], dtype: u8, layout: NHWC, groups: 2}}
      Conv2d:
        operator: conv2d
        dataset:
          table:
            - {shape: [1, 4, 7, 6], weight.shape: [3, 4, 3, 2], layout: NHWC, out.shape: [1, 3, 5, 5]}
      CropResize:
        operator: crop_resize
        dataset:
          table:
            - {shape: [2, 5, 6, 3], dtype: u8, crop_size: [2, 7], out.shape: [3, 2, 7, 3], out.dtype: f32}
      Own:
        operator: peak
        dataset: {shape: [[3, 5]], value.shape: [[3]], index.dtype: i64, positive.dtype: u8}
  Build:
    fixture: build
    tests:
      Pow:
        operator: pow
        dataset:
          table:
            - tensors: [{shape: [2]}, {shape: [2]}, {shape: [2]}, {shape: [1], role: shift, buffer: [0.5]}]
              inputs: [0, 1]
              outputs: [2]
              params: [3]
              steps:
                - {primitive: null}
                - {build: INVALID_PARAMETER, inputs: [0]}
                - {build: INVALID_PARAMETER, outputs: []}
                - {build: SUCCESS}
                - {primitive: {shift: 0.5, scale: 1.0}}
                - {build: OPERATION_FORBIDDEN}
            - tensors: [{shape: [2]}, {shape: [1], role: scale, dtype: i64, buffer: [2]}, {shape: [1], role: scale}]
              inputs: [0, 0]
              outputs: [0]
              steps:
                - {build: INVALID_PARAMETER, params: [1]}
                - {build: INVALID_PARAMETER, params: [2]}
                - {build: SUCCESS, primitive: {scale: 1.0}}
      ReduceSum:
        operator: reduce_sum
        dataset:
          table:
            - tensors:
                - {shape: [2, 3]}
                - {shape: [2], role: axes, dtype: i64, buffer: [0, 1]}
                - {shape: [1], role: keepdims, dtype: u8, buffer: [1]}
              inputs: [0]
              outputs: [0]
              params: [1, 2]
              steps: [{build: SUCCESS}, {primitive: {axes: [0, 1], keepdims: 1}}]
  Shifts:
    operator: softmax
    fixture: shift_invariance
    dataset: {shape: [[4, 9]], fill: integers, axis: [0, -1], shift: [1, -1000], memory: padded}
  SeveralOutputs: {operator: peak, fixture: negated_peak, dataset: {shape: [[4, 9]]}}
