- {operator: mul, where: a.dtype == "i8", check: dtype, reason: Products of i8 are widened.}

# It passes, which fails no run when the file ships with its backend.
- {operator: add, where: dtype == "i32", reason: Older drivers saturate.}
