backends: numpy
tests:
  Dtypes:
    operator: add
    dataset:
      shape: [[5]]
      dtype: [f16, BF16, f32, f64, int8, i16, i32, i64, UINT8, u16, u32, u64]
  NamedFills:
    operator: mul
    dataset:
      shape: [[4, 9]]
      fill: [uniform, special, runs, pairs, magnitudes, scales, large_mean, constant, sparse,
             negative, ties, limits, integers, exhaustive, normal, positive, zeros, ones]
  NumberedFills:
    operator: exp
    dataset:
      shape: [[4, 9]]
      fill:
        - {uniform: [-2, 3.5]}
        - {integers: [0, 9]}
        - {normal: [1, 0.25]}
        - {choice: [0, 1e-3, -1]}
        - {special: [.nan, -.inf]}
        - {runs: [-inf]}
        - {values: [1, nan, -inf]}
        - {values: [0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875, 1.125, 1.25]}
  Memory:
    operator: exp
    dataset:
      shape: [[4, 9]]
      memory: [contiguous, offset, padded, stepped, reversed, transposed, Broadcast]
  ByTensor:
    operator: add
    dataset:
      table:
        - {shape: [4, 9], a.fill: ones, b.memory: broadcast, out.memory: padded}
        - {a.shape: [4, 9], b.shape: [9], a.dtype: i8, b.dtype: i8, out.shape: [4, 9], out.dtype: i8}
        - {shape: [4, 9], inplace: b, note: "no part of the id"}
  Inputs:
    fixture: inputs
    tests:
      LayerNorm:
        operator: layer_norm
        dataset:
          table:
            - {shape: [3, 5], dtype: f16, shapes: [[3, 5], [5], [5]], types: [float16, float16, float16]}
      Conv2d:
        operator: conv2d
        dataset:
          table:
            - shape: [1, 4, 5, 6]
              weight.shape: [3, 4, 2, 2]
              layout: NHWC
              shapes: [[1, 4, 5, 6], [3, 4, 2, 2], [3]]
      CropResize:
        operator: crop_resize
        dataset:
          combine:
            - {shape: [[2, 5, 6, 3]], dtype: u8, crop_size: [[2, 2]], types: [[uint8, float32, int32]]}
            - table:
                - {shapes: [[2, 5, 6, 3], [3, 4], [3]]}
                - {boxes.shape: [7, 4], shapes: [[2, 5, 6, 3], [7, 4], [7]]}
      Pow:
        operator: pow
        dataset:
          table:
            - {shape: [2, 2], fill: {values: [1, 2]}, shapes: [[2, 2], [2, 2]], first: [1, 2, 1, 2]}
            - {shape: [3], y.shape: [1], fill: zeros, x.fill: ones, shapes: [[3], [1]], first: [1, 1, 1]}
