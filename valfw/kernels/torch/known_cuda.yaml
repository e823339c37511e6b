# Where PyTorch breaks the contracts on CUDA. docs/findings.md gives the versions.

- operator: conv2d
  where: dtype in ["f16", "bf16"] and bias.fill != "zeros"
  check: values
  reason: >
    The sum is rounded to 16 bits before the bias is added: x [1, 1], weight [2048, 1] and bias
    [-2048] in f16 give 0, not 1.

- operator: matmul
  where: >
    len(a.shape) > 2 and len(b.shape) >= 2 and b.shape[:-2] in [[], [1]] and
    out.memory not in ["contiguous", "offset"]
  check: exception
  reason: >
    It folds a's batch into its rows, and then fails on an output whose batch does not fold:
    matmul(ones(2, 2, 2), ones(2, 2), out=empty(2, 3, 2)[:, :2]).

- operator: matmul
  where: dtype in ["f16", "bf16"] and a.shape[-1] >= 512
  check: values
  reason: >
    Unless allow_bf16_reduced_precision_reduction and its f16 twin are off, cuBLAS may round the
    parts of a long sum to 16 bits: five rows [256, 1, 0, ..., 0, -256] times ones(1024, 7) in bf16
    give 0, not 1.

- operator: channel_shuffle
  where: x.memory not in ["contiguous", "offset"]
  check: exception
  reason: >
    It takes a view that merges H and W, so it refuses most strides, as in channel_shuffle(ones(1,
    4, 2, 3)[..., :2], 2).

- operator: quantize
  where: log2(abs(scale)) % 1 != 0
  check: values
  reason: It divides in f64, which moves ties. -0.0185 at scale 0.037 gives -1, not 0.

- operator: l2_normalize
  where: dtype in ["f16", "bf16"]
  check: values
  reason: >
    The norm is rounded to 16 bits before the division, and may overflow there: normalize([60000,
    60000]) in f16 is [0, 0].

- operator: cast
  where: dtype == "f64" and to in ["f16", "bf16"]
  check: values
  reason: It rounds twice, through f32. 65519.999 in f64 becomes inf in f16, not 65504.

- operator: conv2d
  where: weight.shape[1] == 0
  check: shape
  reason: >
    With no input channels, the result has no channels either: x and weight of shape (1, 0, 1, 1)
    give that shape, not the bias in (1, 1, 1, 1).

- operator: conv2d
  where: weight.shape[0] == 0
  check: exception
  reason: It refuses a weight with no output channels, such as one of shape (0, 1, 1, 1).

- operator: max_pool2d
  where: shape[1] == 0
  check: exception
  reason: It refuses an image with no channels, such as one of shape (1, 0, 1, 1).

- operator: avg_pool2d.grad
  where: layout == "NHWC" and max(padding) > 0
  check: values
  reason: With padding, the gradient of a channels-last tensor is not that of a dense one.

- operator: cumsum
  where: dtype in ["f16", "bf16"]
  check: values
  reason: Running sums are kept in 16 bits, so that [2048, 1, 1] in f16 ends in 2048, not 2050.

- operator: pad
  where: x.memory == "far" and mode != "constant"
  check: exception
  reason: It refuses an input whose offsets need more than 32 bits.
