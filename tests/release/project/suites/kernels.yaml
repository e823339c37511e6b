description: What kernels declare, and what they are known to get wrong.
backends: [mine, device]
tests:
  Declared:
    tests:
      Tolerance: {operator: sigmoid, dataset: shapes.ours}
      FlushToZero: {operator: sqrt, dataset: {shape: [[4]], fill: {values: [1e-40, 4]}}}
      MatmulInputs: {operator: matmul, dataset: {shape: [[5, 5]]}}
      Offers:
        operator: channel_shuffle
        dataset: {shape: [[2, 6, 3, 5]], groups: 2, dtype: [u8, f32], layout: [NCHW, NHWC]}
  Tolerances:
    dataset: {shape: [[4, 9]]}
    tests:
      Exact: {operator: add, tolerance: exact, dataset: {dtype: [f32, i32]}}
      Rough:
        operator: log
        dataset: {dtype: f64, fill: {uniform: [2, 9]}}
        tests:
          Ulp: {tolerance: {ulp: 1e9}}
          Rel: {tolerance: {rel: 1e-6}}
          Abs: {tolerance: {abs: 1e-6, rel: 1e-12}}
      Mismatch:
        operator: log
        tolerance: {ulp: 1, mismatch: 0.5}
        dataset: {dtype: f64, fill: {values: [1, 1, 1, 3]}}
  Known:
    tests:
      Strides: {operator: exp, dataset: {shape: [[4, 9]], dtype: [f16, f32], memory: [contiguous, stepped]}}
      Empty: {operator: exp, dataset: {x.shape: [[0, 3], [1, 3]]}}
      ReasonAndWhere: {operator: log, dataset: {shape: [[4, 9]], dtype: f64, fill: large_mean}}
      Shipped: {operator: mul, dataset: {shape: [[4, 9]], dtype: [f32, i8]}}
  Unsupported: {operator: exp, dataset: {shape: [[1, 2, 1, 2, 3]]}}
