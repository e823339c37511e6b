# yaml-language-server: $schema=../docs/schema.json
# All 24 orders of four axes.
orders:
  combine: {i: [0, 1, 2, 3], j: [0, 1, 2, 3], k: [0, 1, 2, 3]}
  where: i != j and j != k and i != k
  let: {perm: "[i, j, k, 6 - i - j - k]"}

essential:
  table:
    - {shape: [], perm: []}
    - {shape: [0, 5], perm: [1, 0]}
    - {shape: [7, 1], perm: [1, 0]}
    - {shape: [16, 16], perm: [1, 0]}
    - {shape: [33, 67], perm: [1, 0]}
    - {shape: [2, 2, 1, 1], perm: [0, 2, 3, 1]}
    - {shape: [2, 3, 4, 5], perm: [0, 3, 1, 2]}
    - {shape: [3, 5, 7], perm: [1, 0, 2]}
    - {shape: [2, 3, 4, 2, 5], perm: [3, 0, 4, 2, 1]}
    - {shape: [65537, 2], perm: [1, 0]}

shapes:
  concat:
    - transpose.essential
    - {shape: [[1], [19], [0]], perm: [[0]]}
    - {shape: [[2, 65537], [521, 515]], perm: [[1, 0]]}
    - {shape: [[5, 7]], perm: [[0, 1], [-1, -2]]}
    - shape: [[4, 4, 4], [3, 17, 35], [65537, 2, 1]]
      perm: [[0, 2, 1], [1, 2, 0], [2, 0, 1], [2, 1, 0], [-1, 0, -2]]
    - {shape: [[2, 3, 4, 2, 5]], perm: [[4, 2, 0, 3, 1], [0, 1, 3, 4, 2], [3, 4, 0, 1, 2]]}
    - {shape: [[2, 3, 1, 2, 3, 2]], perm: [[5, 0, 3, 1, 4, 2]]}

strided:
  table:
    - {shape: [19], perm: [0]}
    - {shape: [1, 7], perm: [1, 0]}
    - {shape: [5, 7], perm: [0, 1]}
    - {shape: [16, 16], perm: [1, 0]}
    - {shape: [33, 35], perm: [1, 0]}
    - {shape: [3, 5, 7], perm: [1, 0, 2]}
    - {shape: [2, 3, 4, 5], perm: [0, 2, 3, 1]}
