# yaml-language-server: $schema=../docs/schema.json
# Every pair of attribute values, on an image whose C, H and W all differ.
attributes:
  concat:
    - pairwise:
        kernel: [[1, 1], [3, 3], [2, 3], [5, 1], [1, 4]]
        stride: [[1, 1], [2, 2], [1, 3], [2, 1]]
        padding: [[0, 0], [1, 1], [2, 0], [0, 3]]
        dilation: [[1, 1], [2, 2], [1, 3], [2, 1]]
        groups: [1, 2, 3, 6]
        o: [6, 12]
    # The common cases have code of their own, which pairs alone would not reach.
    - combine:
        kernel: [[1, 1], [3, 3]]
        stride: [[1, 1], [2, 2]]
        padding: [[0, 0], [1, 1]]
        dilation: [[1, 1], [2, 2]]
        groups: [1, 6]
        o: 6
    # And that code must not be taken when only one of H and W fits it.
    - combine:
        - {kernel: [[1, 1], [3, 3]], groups: [1, 6], o: 6}
        - concat: [{stride: [[1, 2], [2, 1]]}, {padding: [[0, 1], [1, 0]]}, {dilation: [[1, 2], [2, 1]]}]
  let: {x.shape: "[2, 6, 9, 12]", weight.shape: "[o, 6 // groups] + kernel"}

# Winograd, direct and depthwise paths also ask for whole vectors of channels.
wide:
  combine:
    kernel: [[1, 1], [3, 3]]
    stride: [[1, 1], [2, 2]]
    padding: [[0, 0], [1, 1]]
    dilation: [[1, 1], [2, 2]]
    groups: [1, 2, 32]
  let: {x.shape: "[1, 32, 8, 11]", weight.shape: "[32, 32 // groups] + kernel"}

# Each attribute with each awkward size.
crossed:
  pairwise:
    n: [0, 1, 3]
    c: [1, 3, 4, 16, 19]
    o: [1, 2, 8, 17]
    image: [[1, 1], [1, 13], [13, 1], [5, 5], [8, 16], [7, 35]]
    kernel: [[1, 1], [2, 2], [3, 3], [5, 5], [1, 7], [7, 1]]
    stride: [[1, 1], [2, 2], [3, 1], [4, 5]]
    padding: [[0, 0], [1, 1], [2, 2], [3, 0], [0, 4]]
    dilation: [[1, 1], [2, 2], [1, 3]]
    groups: [1, 2, 3]
  where: all(image[i] + 2 * padding[i] > dilation[i] * (kernel[i] - 1) for i in [0, 1])
  let: {x.shape: "[n, c * groups] + image", weight.shape: "[o * groups, c] + kernel"}

# The paths that a kernel is likely to have, to cross with dtypes, values and memory.
paths:
  table:
    - {x.shape: [2, 16, 5, 7], weight.shape: [8, 16, 1, 1]}
    - {x.shape: [2, 16, 5, 7], weight.shape: [8, 16, 1, 1], stride: [2, 2]}
    - {x.shape: [2, 16, 5, 7], weight.shape: [16, 16, 3, 3], padding: [1, 1]}
    - {x.shape: [2, 8, 5, 7], weight.shape: [16, 1, 3, 3], groups: 8, padding: [1, 1]}
    - {x.shape: [2, 3, 9, 7], weight.shape: [8, 3, 5, 5], stride: [2, 2], padding: [2, 2]}

essential:
  table:
    - {x.shape: [2, 3, 5, 7], weight.shape: [4, 3, 1, 1]}
    - {x.shape: [1, 1, 6, 19], weight.shape: [1, 1, 3, 3], padding: [1, 1]}
    - {x.shape: [2, 4, 9, 8], weight.shape: [6, 2, 2, 3], groups: 2, dilation: [2, 1], stride: [1, 2]}
    - {x.shape: [1, 17, 6, 5], weight.shape: [17, 1, 3, 2], groups: 17, stride: [2, 1], padding: [2, 0]}
    - {x.shape: [1, 4, 6, 7], weight.shape: [4, 1, 3, 3], groups: 4, padding: [1, 1]}
    - {x.shape: [0, 3, 5, 7], weight.shape: [4, 3, 2, 2]}

edges:
  concat:
    - conv2d.essential
    - table:
        - {x.shape: [1, 1, 1, 1], weight.shape: [1, 1, 1, 1]}
        - {x.shape: [2, 3, 1, 1], weight.shape: [2, 3, 3, 3], padding: [1, 1]}
        - {x.shape: [2, 3, 4, 5], weight.shape: [2, 3, 4, 5]}
        - {x.shape: [2, 3, 4, 5], weight.shape: [0, 3, 2, 2]}
        - {x.shape: [2, 0, 4, 5], weight.shape: [3, 0, 2, 2]}
        - {x.shape: [1, 3, 23, 24], weight.shape: [2, 3, 7, 7], stride: [2, 2], padding: [3, 3]}
        - {x.shape: [1, 16, 16, 16], weight.shape: [16, 16, 3, 3], padding: [1, 1]}
        - {x.shape: [1, 64, 2, 64], weight.shape: [64, 64, 1, 1]}
        - {x.shape: [1, 2, 32, 32], weight.shape: [3, 2, 3, 3], padding: [1, 1]}
        - {x.shape: [65537, 1, 1, 2], weight.shape: [1, 1, 1, 2]}
        - {x.shape: [1, 65537, 1, 1], weight.shape: [2, 65537, 1, 1], fill: integers}
        - {x.shape: [1, 1, 1, 2], weight.shape: [65537, 1, 1, 1]}
        - {x.shape: [1, 1, 65538, 1], weight.shape: [1, 1, 2, 1]}
        - {x.shape: [1, 1, 1, 65538], weight.shape: [1, 1, 1, 2]}
    - concat:
        - {c: [5, 8, 17, 33, 65], o: 3, w: 5}
        - {c: 3, o: [5, 8, 17, 33, 65], w: 5}
        - {c: 2, o: 3, w: [9, 10, 19, 35, 67, 259]}
      let: {x.shape: "[1, c, 4, w]", weight.shape: "[o, c, 3, 3]"}

strided:
  table:
    - {x.shape: [2, 3, 5, 7], weight.shape: [4, 3, 1, 1]}
    - {x.shape: [2, 1, 4, 5], weight.shape: [1, 1, 3, 3]}
    - {x.shape: [2, 8, 5, 7], weight.shape: [8, 1, 3, 3], groups: 8, padding: [1, 1]}
    - {x.shape: [2, 4, 9, 8], weight.shape: [6, 2, 2, 3], groups: 2, dilation: [2, 1], stride: [1, 2]}

large:
  table:
    - {x.shape: [2, 64, 57, 59], weight.shape: [67, 64, 3, 3], padding: [1, 1]}
    - {x.shape: [1, 3, 227, 229], weight.shape: [33, 3, 7, 7], stride: [2, 2], padding: [3, 3]}

random:
  combine:
    {h: {range: [5, 20]}, w: {range: [5, 20]}, c: [1, 2, 5], groups: [1, 3], k: [1, 2, 3], padding: [[0, 1], [2, 1]]}
  let: {x.shape: "[2, c * groups, h, w]", weight.shape: "[2 * groups, c, k, 4 - k]"}
  sample: 6
