description: The project's operators, on whichever backends have a kernel.
tests:
  RmsNorm:
    operator: rms_norm
    vary: [inplace]
    dataset:
      combine: [shapes.ours, {x.dtype: [bf16, f32], weight.dtype: f32, epsilon: [1e-6, 0.01]}]
      let: {weight.shape: "shape[-1:]"}
  Outputs: {operator: peak, vary: [memory], dataset: {shape: [[4, 9]], axis: 0}}
  Bound: {operator: fast_sin, dataset: shapes.ours}
  Bounds: {operator: fast_sincos, dataset: shapes.ours}
  Check: {operator: any_argmax, vary: [fill], dataset: {shape: [[4, 9]], dtype: [f32, i32]}}
  Indices:
    operator: take
    vary: [fill]
    dataset: {x.shape: [[10, 7]], index.shape: [[5]], index.dtype: i32, index.fill: [{integers: [0, 9]}]}
  Attributes:
    operator: pool
    dataset:
      combine:
        - {shape: [[5, 3, 4]], through: f64}
        - table:
            - {axes: [1]}
            - {axes: [0, -1], crop: [1, 2], reduction: mean, keepdims: true}
            - {axes: [2], limit: 0.5, times: 3, label: edge}
            - {axes: [2], limit: null, label: "two words"}
            - {axes: [0], dtype: f16, out.dtype: f32}
