# yaml-language-server: $schema=../docs/schema.json
# Lengths `n` of one axis, to build shapes from with `let`.

tails:
  n: {range: [1, 34]}

powers:
  n: [47, 48, 63, 64, 65, 127, 128, 129, 255, 256, 257, 511, 512, 513, 1023, 1024, 1025, 2049, 4095, 4096, 4097]

# A few of both, for the dtypes and variations that need not repeat them all.
few:
  n: [1, 2, 3, 7, 8, 15, 17, 31, 33, 64, 65, 129, 257, 1025, 4096, 4097]
