# yaml-language-server: $schema=../docs/schema.json
attributes:
  concat:
    - pairwise:
        shape: [[2, 3, 9, 12], [1, 5, 10, 7]]
        window: [[1, 1], [2, 2], [3, 3], [2, 5], [4, 1], [7, 6]]
        stride: [[1, 1], [2, 2], [1, 3], [4, 2]]
        padding: [[0, 0], [1, 1], [0, 2], [2, 0]]
      where: 2 * padding[0] <= window[0] and 2 * padding[1] <= window[1]
    # The common cases have code of their own.
    - combine:
        shape: [[2, 3, 8, 11]]
        window: [[2, 2], [3, 3]]
        stride: [[1, 1], [2, 2], [3, 3], [1, 2], [2, 1]]
        padding: [[0, 0], [1, 1], [0, 1], [1, 0]]

# Each attribute with each awkward size. The window may be as large as the image, or larger.
crossed:
  concat:
    - pairwise:
        n: [0, 1, 3]
        c: [1, 3, 8, 19]
        image: [[1, 9], [9, 1], [2, 2], [3, 3], [5, 5], [8, 16], [7, 35]]
        window: [[1, 2], [2, 2], [3, 3], [4, 4], [5, 5], [9, 9]]
        stride: [[1, 1], [2, 2], [3, 1], [5, 6]]
        padding: [[0, 0], [1, 1], [0, 1], [2, 2], [4, 3]]
      where:
        - 2 * padding[0] <= window[0] <= image[0] + 2 * padding[0]
        - 2 * padding[1] <= window[1] <= image[1] + 2 * padding[1]
    - combine:
        - {n: 2, c: 5, stride: [[1, 1], [3, 4]], padding: [[0, 0], [1, 1], [0, 2]]}
        - zip: {image: [[3, 4], [17, 19], [6, 4]], window: [[3, 4], [17, 19], [2, 4]]}
  let: {shape: "[n, c] + image"}

# The paths that a kernel is likely to have, to cross with values.
paths:
  table:
    - {shape: [2, 9, 6, 9], window: [2, 2], stride: [2, 2]}
    - {shape: [1, 17, 7, 19], window: [3, 3], stride: [2, 2], padding: [1, 1]}
    - {shape: [2, 9, 5, 7], window: [5, 7], stride: [1, 1]}
    - {shape: [1, 9, 9, 11], window: [5, 5], stride: [1, 1], padding: [2, 2]}

# The last window: overhangs the image; overhangs the padding; would start in the padding, or past
# the image, and is dropped; fits exactly along one axis alone.
ceil_mode:
  combine:
    - {ceil_mode: true}
    - table:
        - {shape: [2, 9, 7, 9], window: [2, 2], stride: [2, 2]}
        - {shape: [1, 9, 6, 8], window: [3, 3], stride: [2, 2], padding: [1, 1]}
        - {shape: [1, 3, 5, 3], window: [2, 2], stride: [2, 2], padding: [1, 1]}
        - {shape: [1, 3, 6, 8], window: [1, 2], stride: [3, 4]}
        - {shape: [1, 3, 7, 35], window: [3, 4], stride: [2, 3], padding: [0, 2]}

essential:
  table:
    - {shape: [2, 3, 7, 9], window: [2, 2], stride: [2, 2]}
    - {shape: [1, 1, 6, 35], window: [3, 3], stride: [2, 2], padding: [1, 1]}
    - {shape: [2, 19, 5, 4], window: [2, 3], stride: [3, 1], padding: [0, 1]}
    - {shape: [2, 3, 4, 5], window: [4, 5], stride: [1, 1]}
    - {shape: [0, 3, 4, 5], window: [2, 2], stride: [1, 1]}

edges:
  concat:
    - pooling.essential
    - shape: [[1, 1, 1, 1], [2, 3, 1, 5], [2, 3, 5, 1], [2, 0, 4, 5], [4, 4, 4, 4]]
      window: [[3, 3]]
      stride: [[1, 1]]
      padding: [[1, 1]]
    - shape: [[65537, 1, 2, 1], [1, 65537, 2, 1], [1, 1, 65538, 1], [1, 1, 2, 65537]]
      window: [[2, 1]]
      stride: [[1, 1]]
    - combine:
        - {window: [[2, 2]], stride: [[2, 2]]}
        - concat:
            - {c: [2, 4, 7, 8, 9, 16, 17, 33, 64, 65, 257], w: 5}
            - {c: 2, w: [15, 16, 18, 31, 34, 64, 66, 130, 515]}
      let: {shape: "[2, c, 4, w]"}

large:
  table:
    - {shape: [4, 67, 113, 115], window: [3, 3], stride: [2, 2], padding: [1, 1]}
    - {shape: [1, 3, 1025, 1027], window: [2, 2], stride: [2, 2]}
