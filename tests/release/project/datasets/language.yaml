scalars:
  value: [1e-6, 1_000, 0x1F, 010, -2.5, .inf, -.inf, .nan, on, no, y, n, 1:30, 2024-01-02, true, null, größe]

spellings:
  table:
    - {shape: ["2", 3], dtype: FLOAT16, memory: Padded, layout: nhwc, fill: Special}
    - {x.shape: [], out.dtype: uint8, x.fill: {values: [1, nan, -inf]}, axes: [0, -1], valid: false}

operators:
  n: [7]
  a.shape: [[2, 3, 4]]
  let:
    arithmetic: "[n + 1, n - 1, n * 2, n / 2, n // 2, n % 4, n ** 2, -n]"
    bits: "[n & 5, n | 8, n ^ 2, n << 1, n >> 1, ~n]"
    logic: "[1 < n <= 7, n in a.shape, n not in a.shape, not n, n and 1, 0 or n, 1 if n > 9 else 2]"
    constants: "[true, false, null, inf, nan]"
    text: "f'n is {n}'"
    lists: "[[*a.shape, n], [1] * 2, (1, 2), a.shape[0], a.shape[::-1], [d * d for d in a.shape if d > 2]]"
    mapping: "{'uniform': [0, n]}"

functions:
  n: [8]
  let:
    numbers: "[abs(-n), ceil(n / 3), float(n), floor(n / 3), gcd(n, 12), int(2.5), log2(n), round(2.6), sqrt(n * 2)]"
    folds: "[all([n, 0]), any([n, 0]), len([n]), max(n, 9), min([n, 9]), prod([n, 2]), sum([n, 2])]"
    sequences: "[list(range(3)), list(reversed([1, 2])), sorted([n, 1]), str(n), list(zip([1], [2]))]"

guarded:
  n: {range: [4]}
  let: {twice: 2 * share, share: 12 // n}
  where: n != 0

across_sides:
  combine:
    - {m: [2, 3]}
    - {n: [1, 2, 3], where: n < m, let: {size: m * n}}

vast:
  a: &million {range: [1_000_000]}
  b: *million
  c: *million
  d: *million

from_vast:
  combine: [language.vast]
  sample: 3

all:
  concat:
    - language.scalars
    - language.spellings
    - language.operators
    - language.functions
    - language.guarded
    - language.across_sides
    - language.from_vast
