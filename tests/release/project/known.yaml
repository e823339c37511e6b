- operator: exp
  backend: mine
  where: dtype == "f16" and x.memory != "contiguous"
  check: values
  reason: The f16 path ignores strides.

- operator: [exp, log]
  backend: [mine, device]
  where: 0 in shape and fill == "uniform" and layout == "NCHW" and inplace == null
  check: [exception, crash]
  reason: >
    An empty tensor
    is launched all the same.

- where: x.fill == "large_mean" and x.dtype == "f64"
  reason: The logarithm has only single precision.
