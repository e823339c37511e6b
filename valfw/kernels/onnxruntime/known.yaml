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

- operator: tanh
  where: dtype == "f32" and x.fill != "uniform"
  check: values
  reason: It leaves the range of tanh, since -8.812777 gives -1.0000001.

- operator: softmax
  where: dtype == "f32" and x.fill in ["magnitudes", "scales", "negative"]
  check: values
  reason: With AVX2 it flushes subnormal results, so softmax([0, -90]) ends in 0, not 8.2e-40.

- operator: [layer_norm, rms_norm, batch_norm]
  where: dtype == "f64" and epsilon != 0 and log2(epsilon) % 1 != 0
  check: values
  reason: >
    ONNX stores epsilon as f32, even for f64 tensors: [-0.001, 0.001] gives 0.301511348, not
    0.301511345.

- operator: [layer_norm, rms_norm, add_rms_norm]
  where: shape[-1] == 0
  check: exception
  reason: It refuses an empty last axis, as in the shape (0,).

- operator: [argmax, argmin, reduce_max, reduce_min]
  where: dtype in ["f16", "f32", "f64"] and x.fill in ["special", "runs", "pairs"]
  check: values
  reason: It passes over NaN. argmax([3, NaN, 1, 5]) is 3, not 1, and their maximum 5.

- operator: max_pool2d
  where: dtype in ["f16", "f32", "f64"] and x.fill in ["special", "runs", "pairs"]
  check: values
  reason: >
    It passes over NaN, and in f32 starts from the lowest finite value: the window [NaN, 1] gives
    1, and [-inf, -inf] gives -3.4e38.

- operator: [max_pool2d, avg_pool2d]
  where: shape[1] == 0
  check: exception
  reason: It refuses an image with no channels, such as one of shape (1, 0, 1, 1).

- operator: matmul
  where: dtype in ["i8", "u8", "qi8", "qu8"] and a.shape[-1] == 0
  check: unwritten
  reason: MatMulInteger of shapes (1, 0) and (0, 1) leaves its output as it was, not 0.

- operator: cast
  where: dtype == "f64" and to not in ["f32", "f64", "bool"]
  check: values
  reason: It rounds twice, through f32. 65519.999 in f64 becomes inf in f16, not 65504.

- operator: cast
  where: to == "f8e5m2" and not saturate and x.fill != "uniform"
  check: values
  reason: >
    Without saturation, what rounds up to 65536 becomes NaN: 61440 gives NaN, not inf.

- operator: cast
  where: to == "f8e4m3" and not saturate and x.fill != "uniform"
  check: values
  reason: Without saturation, 480 and a little more give 448, though 470 and 500 give NaN.

- operator: cast
  where: dtype == "f8e5m2" and to == "f8e5m2" and saturate and x.fill != "uniform"
  check: values
  reason: A cast to the same dtype is a copy, so an infinity does not saturate.

- operator: pad
  where: mode == "wrap" and x.size == 0
  check: exception
  reason: It refuses to wrap no rows, such as those of shape (0, 19).

- operator: cast
  where: to == "f8e8m0" and not saturate and x.fill != "uniform"
  check: values
  reason: >
    It tests the range before it rounds: 1.25 * 2^127 gives NaN, not 2^127.

- operator: silu
  where: dtype in ["f16", "f32"]
  check: values
  reason: >
    It has the absolute error of sigmoid: silu(-17.7) in f32 is -5.3e-7, not -3.6e-7.

- operator: [sin, cos]
  where: dtype == "f64"
  check: values
  reason: >
    In f64 the error is absolute: sin(pi) in a vector is 0, not 1.2e-16.

- operator: clamp
  where: (low == null or high == null) and x.fill in ["special", "runs", "pairs", "exhaustive"]
  check: values
  reason: >
    A limit that is left out is the largest finite number: -inf in f32 gives -3.4e38.

- operator: where
  where: dtype in ["f16", "f32", "f64"] and a.fill != "uniform"
  check: values
  reason: >
    It loses the sign of a zero that it takes from a: -0 gives 0.

- operator: log_softmax
  where: dtype == "f64" and x.fill in ["special", "runs", "pairs"]
  check: values
  reason: >
    In f64 a NaN does not spread: [0, NaN] starts with 46.05, not NaN.

- operator: group_norm
  where: x.fill != "uniform"
  check: values
  reason: >
    The variance is the mean square less the squared mean, which cancels: [4096, 4097] in f32 gives
    [-158, 158], not [-1, 1].

- operator: group_norm
  where: 0 in shape
  check: exception
  reason: It refuses an empty tensor, which the reshapes inside it misread.

- operator: cross_entropy
  where: shape[0] == 0
  check: exception
  reason: It refuses logits without rows.

- operator: attention
  where: dtype == "f16"
  check: values
  reason: >
    The scores are rounded to f16: 2049 and 2048 get the same weight, not 0.73 and 0.27.

- operator: attention
  where: dtype == "f32" and any(fill != "uniform" for fill in [q.fill, k.fill, v.fill])
  check: values
  reason: >
    Like softmax it flushes subnormal weights: the scores [0, -90] give the second value the weight
    0, not 8.2e-40.

- operator: attention
  where: window != null and mask.fill in ["special", "runs", "pairs"]
  check: values
  reason: With a window, a row whose mask is NaN for all the keys that it sees gives 0, not NaN.

- operator: attention
  where: 0 in q.shape or 0 in v.shape
  check: exception
  reason: It refuses every empty axis.

- operator: linear
  where: dtype in ["qi8", "qu8"] and x.shape[-1] == 0
  check: unwritten
  reason: As with MatMulInteger, an empty inner axis leaves the output as it was.

- operator: [conv2d, linear]
  where: dtype == "qu8" and weight.dtype == "qi8"
  check: values
  reason: >
    With AVX2 and no VNNI, pairs of products saturate at 16 bits: 255 * 127 twice gives 32767, not
    64770.

- operator: conv2d
  where: dtype in ["qu8", "qi8"] and weight.shape[1] == 0
  check: [values, repeat]
  reason: With no input channels, QLinearConv requantises sums that it never wrote.

- operator: avg_pool2d
  where: dtype in ["qu8", "qi8"] and ceil_mode and count_include_pad
  check: values
  reason: >
    QLinearAveragePool counts what overhangs the padding: windows of 2 over [100, 100, 100] end in
    50, not 100.
