# Where PyTorch breaks the contracts on the CPU. docs/findings.md gives the versions.

- operator: gelu
  where: dtype != "f64" and out.memory in ["padded", "stepped", "transposed", "far"]
  check: unwritten
  reason: >
    The oneDNN path never writes an output that has strides: gelu(ones(2), out=zeros(4)[::2]) leaves
    the zeros.

- operator: gelu
  where: dtype != "f64" and x.fill in ["special", "runs", "pairs", "exhaustive"]
  check: values
  reason: oneDNN gives NaN for gelu([inf, inf]).

- operator: gelu
  where: dtype != "f64" and x.fill == "constant"
  check: values
  reason: oneDNN gives 0 for gelu([-0.0, -0.0]).

- operator: gelu
  where: dtype != "f64" and out.memory == "far"
  check: exception
  reason: oneDNN "could not construct a memory descriptor" for some strides past 2^31.

- operator: gelu.grad
  where: dtype != "f64" and grad_out.memory == "far"
  check: exception
  reason: oneDNN "could not construct a memory descriptor" for some strides past 2^31.

- operator: [softmax, softmax.grad]
  where: dtype in ["f16", "bf16"] and axis % len(shape) != len(shape) - 1
  check: values
  reason: >
    Along any axis but the last, exp is rounded to 16 bits before the division: softmax([[0, 0], [2,
    2]], 0) in f16 starts with 0.11926, not 0.11920.

- operator: l2_normalize
  where: dtype in ["f16", "bf16"]
  check: values
  reason: >
    The norm is rounded to 16 bits before the division, and may overflow there: normalize([60000,
    60000]) in f16 is [0, 0].

- operator: cast
  where: dtype == "f64" and to not in ["f32", "f64", "bool"]
  check: values
  reason: It rounds twice, through f32. 65519.999 in f64 becomes inf in f16, not 65504.

- operator: quantize
  where: log2(abs(scale)) % 1 != 0
  check: values
  reason: >
    It multiplies by the rounded 1/scale, which moves ties: 45.5 at scale 7 gives 7, not 6.

- operator: quantize
  where: zero_point != 0
  check: values
  reason: >
    torch 2.13 adds the zero point before it rounds: 0.5 at scale 1 with zero point 1 gives 2, not
    1.

- operator: matmul
  where: >
    len(a.shape) > 2 and len(b.shape) >= 2 and b.shape[:-2] in [[], [1]] and
    out.memory not in ["contiguous", "offset"]
  check: exception
  reason: >
    It folds a's batch into its rows, and then fails on an output whose batch does not fold:
    matmul(ones(2, 2, 2), ones(2, 2), out=empty(2, 3, 2)[:, :2]).

- operator: matmul
  where: >
    dtype == "bf16" and a.shape[-1] % 2 == 1 and
    any(fill in ["special", "runs", "pairs"] for fill in [a.fill, b.fill])
  check: values
  reason: >
    With an odd K, oneDNN turns an infinity in the last term into NaN: ones(17, 17) squared, with
    inf at a[1, 16], has NaN in row 1.

- operator: conv2d
  where: >
    dtype == "bf16" and
    any(fill in ["special", "runs", "pairs"] for fill in [x.fill, weight.fill])
  check: values
  reason: >
    On Intel processors oneDNN turns an infinity into NaN: ones(3, 1, 15, 67) with inf at
    [0, 0, 5, 7], by a weight of ones(2, 1, 3, 2).

- operator: [conv2d, conv2d.grad]
  where: weight.shape[1] == 0
  check: [shape, exception]
  reason: >
    With no input channels, the result has no channels either: x and weight of shape (1, 0, 1, 1)
    give that shape, not the bias in (1, 1, 1, 1).

- operator: [conv2d, conv2d.grad]
  where: weight.shape[0] == 0
  check: exception
  reason: It refuses a weight with no output channels, such as one of shape (0, 1, 1, 1).

- operator: [max_pool2d, avg_pool2d, avg_pool2d.grad, resize]
  where: shape[1] == 0
  check: exception
  reason: It refuses an image with no channels, such as one of shape (1, 0, 1, 1).

- operator: max_pool2d
  where: dtype in ["i8", "u8"] and shape[2] * shape[3] > 127
  check: exception
  reason: >
    The channels-last kernel holds pixel indices in an integer as wide as the data, so it refuses an
    8-bit image of more than 127 pixels, such as one of shape (1, 2, 8, 16).

- operator: erf
  where: dtype in ["f16", "bf16"] and x.fill != "uniform"
  check: values
  reason: >
    In 16 bits its error is absolute: erf(1e-20) in bf16 is 0, not 1.1e-20.

- operator: gelu.grad
  where: dtype == "f32"
  check: values
  reason: >
    Near 0 its erf has an absolute error: the slope at -0.09198015 is 0.42681676, not 0.42681703,
    which is 9 ULP off.

- operator: sigmoid.grad
  where: dtype == "f16"
  check: values
  reason: >
    Each step is rounded to f16: at -1, a gradient of 3 becomes 0.5903, not 0.5898.

- operator: [log_softmax, log_softmax.grad]
  where: dtype in ["f16", "bf16"] and axis % len(shape) == len(shape) - 1
  check: values
  reason: >
    Along the last axis, the sum and its logarithm are rounded to 16 bits: log_softmax([0, -8]) in
    bf16 starts with 0, not -0.000336.

- operator: [cross_entropy, cross_entropy.grad]
  where: dtype in ["f16", "bf16"]
  check: values
  reason: >
    It has the fault of log_softmax: the loss of [0, -8] in bf16 for class 0 is 0, not 0.000336.

- operator: batch_norm
  where: dtype in ["f16", "bf16"] and not mean.present
  check: values
  reason: >
    The batch's mean is rounded to 16 bits: [2048, 2050] in f16 gives [0, 2], not [-1, 1].

- operator: batch_norm
  where: dtype in ["f16", "bf16"] and x.memory not in ["contiguous", "offset"]
  check: values
  reason: >
    With strides, 1 / sqrt(variance) is rounded to 16 bits: 1700 at a variance of 3 in f16 gives
    981, not 981.5.

- operator: [layer_norm.grad, group_norm.grad, batch_norm.grad]
  where: dtype in ["f16", "bf16"]
  check: values
  reason: >
    The mean and 1 / sqrt(variance) are saved in 16 bits: at [2048, 2048, 2050] in f16, the gradient
    [1, 0, 0] becomes [0.71, -0.35, -0.35], not [0.53, -0.53, 0].

- operator: batch_norm.grad
  where: shape[0] == 1 and grad_out.memory == "transposed"
  check: values
  reason: >
    It misreads a gradient of one image with the channels innermost: [1, 2, 3, 4] of shape
    (1, 2, 2, 1), with strides (1, 1, 2, 4), is passed on as [1, 3, 2, 4].

- operator: batch_norm.grad
  where:
    - layout == "NHWC" or x.memory == "transposed"
    - >
      mean.memory in ["stepped", "broadcast"] or variance.memory in ["stepped", "broadcast"]
      or weight.memory in ["stepped", "broadcast"]
  check: [values, repeat]
  reason: >
    With the channels last, it reads the statistics and the weight as if they were dense: the
    variances [1, 100, 4, 100][::2] do not give the gradients [1, 0.5].

- operator: linear
  where: dtype in ["f16", "bf16"] and x.memory not in ["contiguous", "offset"] and bias.present
  check: values
  reason: >
    For a batch with strides, the product is rounded to 16 bits before the bias is added: x [1, 1],
    weight [2048, 1] and bias -2048 in f16 give 0, not 1.

- operator: [batch_norm, batch_norm.grad]
  where: shape[1] == 0
  check: exception
  reason: It refuses an image with no channels, such as one of shape (1, 0, 2, 2).

- operator: [group_norm, group_norm.grad]
  where: layout == "NHWC" and x.fill in ["large_mean", "constant", "limits"]
  check: values
  reason: >
    With channels last, the variance is the mean square less the squared mean, which cancels: 4096
    and 4097 in f32 give -158 and 158, not -1 and 1.

- operator: group_norm.grad
  where: shape[1] * shape[2] * shape[3] == 2 * groups
  check: values
  reason: >
    It does not centre x, so close values cancel: at [100, 100.0078125] in f32, the gradient [1, 0]
    becomes [39.375, -39.5], not [39.387, -39.387].

- operator: pad
  where: mode != "constant" and x.size == 0
  check: exception
  reason: It refuses to reflect or repeat the edge of no rows, such as those of shape (0, 19).

- operator: scatter_add
  where: indices.memory == "broadcast" and indices.dtype == "i32"
  check: exception
  reason: Its path for expanded indices takes only i64, though the others take i32.

- operator: group_norm.grad
  where: bias.present and not weight.present
  check: exception
  reason: >
    With a bias and no weight, the backward pass fails: "tensor does not have a device".

- operator: group_norm.grad
  where: shape[2] * shape[3] == 0
  check: values
  reason: For images without pixels, the weight's gradient is NaN, not 0.

- operator: conv_transpose2d
  where: dtype in ["f16", "bf16"]
  check: values
  reason: >
    Partial sums are rounded to 16 bits: x [1, 1], weight [2048, 1] and bias [-2048] in f16 give 0,
    not 1.

- operator: conv_transpose2d
  where: 0 in weight.shape[:2]
  check: exception
  reason: It refuses a weight with no channels, such as one of shape (0, 1, 1, 1).

- operator: [conv2d.grad, avg_pool2d.grad]
  where: dtype in ["f16", "bf16"]
  check: values
  reason: >
    Gradients are added up in 16 bits: windows of three with the gradients [6144, 3, -6144] in f16
    give the pixel that they share 0, not 1.

- operator: resize
  where: dtype in ["f16", "bf16"] and mode == "linear" and size[0] + size[1] > 128
  check: values
  reason: >
    For a large result the weights are rounded to 16 bits: [-1000, 1000] in f16 at a width of 200
    has 9.77, not 10, at 100.

- operator: rope
  where: dtype in ["f16", "bf16"]
  check: values
  reason: >
    Each product is rounded to 16 bits: the pair (2047, 2046) in f16, with 0.75 for cos and sin,
    starts with 1, not 0.75.

- operator: attention.grad
  where: dtype in ["f16", "bf16"] and Hq > 2 * Hkv and D == Dv
  check: values
  reason: >
    The flash path adds up the query heads' gradients in 16 bits: 2048, 1 and -2048 in f16 give
    their value head 0, not 1.

- operator: dynamic_quantize
  where: 0 in shape
  check: exception
  reason: It refuses an empty tensor.

- operator: grouped_matmul
  where: K == 0 or N == 0
  check: exception
  reason: It refuses matrices without columns, whose strides are no multiple of 16 bytes.
