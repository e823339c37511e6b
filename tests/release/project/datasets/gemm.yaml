# The release has a gemm.tiles too. The project's comes first.
tiles:
  combine:
    - {m: [1, 15, 16, 17], n: [1, 33]}
    - k: {range: [1, 66, 64]}
  where: m * n * k < 35000
  let: {a.shape: "[m, k]", b.shape: "[k, n]"}

spread:
  m: {range: [1, 40]}
  n: {range: [1, 40]}
  k: {range: [1, 40]}
  where: [m <= n, k % 2 == 1]
  let: {a.shape: "[m, k]", b.shape: "[k, n]"}
  sample: 6

typed:
  combine: [gemm.spread, {dtype: [f16, i8]}]
