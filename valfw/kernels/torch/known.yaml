# Where PyTorch breaks the contracts on the CPU. docs/findings.md gives the versions.

- operator: gelu
  where: dtype != "f64" and out.memory in ["padded", "stepped", "transposed"]
  check: unwritten
  reason: >
    The oneDNN path never writes an output that has strides: gelu(ones(2), out=zeros(4)[::2]) leaves
    the zeros.

- operator: gelu
  where: dtype != "f64" and x.fill in ["special", "runs", "pairs", "exhaustive"]
  check: values
  reason: oneDNN gives NaN for gelu([inf, inf]).

- operator: softmax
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
  where: dtype == "f64" and to in ["f16", "bf16"]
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

- operator: max_pool2d
  where: dtype in ["i8", "u8"] and shape[2] * shape[3] > 127
  check: exception
  reason: >
    The channels-last kernel holds pixel indices in an integer as wide as the data, so it refuses an
    8-bit image of more than 127 pixels, such as one of shape (1, 2, 8, 16).
