# Where ONNX Runtime's CPU provider breaks the contracts. docs/findings.md gives the versions.

- operator: sigmoid
  where: dtype in ["f32", "f64"]
  check: values
  reason: >
    Its error is absolute, so small results lose their digits: sigmoid(-17.7) in f32 is 3.0e-8,
    not 2.1e-8, and sigmoid(-40) in f64 is 0, not 4.2e-18.

- operator: tanh
  where: >
    dtype == "f32" and x.fill in
    ["special", "runs", "pairs", "magnitudes", "scales", "constant", "limits", "exhaustive"]
  check: values
  reason: >
    Its approximation underflows for tiny inputs: tanh(1e-42) is 8.6e-43, and the smallest normal
    number is 28 ULP off.

- operator: softmax
  where: dtype == "f32" and x.fill in ["magnitudes", "scales", "negative"]
  check: values
  reason: With AVX2 it flushes subnormal results, so softmax([0, -90]) ends in 0, not 8.2e-40.

- operator: layer_norm
  where: dtype == "f64" and epsilon != 0 and log2(epsilon) % 1 != 0
  check: values
  reason: >
    ONNX stores epsilon as f32, even for f64 tensors: [-0.001, 0.001] gives 0.301511348, not
    0.301511345.

- operator: layer_norm
  where: shape[-1] == 0
  check: exception
  reason: It refuses an empty last axis, as in the shape (0,).

- operator: argmax
  where: dtype in ["f16", "f32", "f64"] and x.fill in ["special", "runs", "pairs"]
  check: values
  reason: It passes over NaN. argmax([3, NaN, 1, 5]) is 3, not 1.

- operator: max_pool2d
  where: dtype in ["f16", "f32", "f64"] and x.fill in ["special", "runs", "pairs"]
  check: values
  reason: >
    It passes over NaN, and in f32 starts from the lowest finite value: the window [NaN, 1] gives
    1, and [-inf, -inf] gives -3.4e38.

- operator: max_pool2d
  where: shape[1] == 0
  check: exception
  reason: It refuses an image with no channels, such as one of shape (1, 0, 1, 1).

- operator: matmul
  where: dtype in ["i8", "u8"] and a.shape[-1] == 0
  check: unwritten
  reason: MatMulInteger of shapes (1, 0) and (0, 1) leaves its output as it was, not 0.

- operator: cast
  where: dtype == "f64" and to in ["f16", "bf16"]
  check: values
  reason: It rounds twice, through f32. 65519.999 in f64 becomes inf in f16, not 65504.
