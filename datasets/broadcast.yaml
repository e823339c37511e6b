# yaml-language-server: $schema=../docs/schema.json
# Patterns of broadcasting for two inputs a and b, each both ways round.

essential:
  table:
    - {a.shape: [5, 7], b.shape: []}
    - {a.shape: [], b.shape: [5, 7]}
    - {a.shape: [5, 7], b.shape: [7]}
    - {a.shape: [7], b.shape: [5, 7]}
    - {a.shape: [5, 7], b.shape: [5, 1]}
    - {a.shape: [5, 1], b.shape: [5, 7]}
    - {a.shape: [5, 1], b.shape: [1, 7]}
    - {a.shape: [1, 7], b.shape: [5, 1]}
    - {a.shape: [3, 5, 19], b.shape: [3, 1, 19]}
    - {a.shape: [3, 1, 19], b.shape: [3, 5, 19]}

further:
  table:
    - {a.shape: [5, 7], b.shape: [1]}
    - {a.shape: [1], b.shape: [5, 7]}
    - {a.shape: [5, 7], b.shape: [1, 7]}
    - {a.shape: [1, 7], b.shape: [5, 7]}
    - {a.shape: [6, 6], b.shape: [6]}
    - {a.shape: [6], b.shape: [6, 6]}
    - {a.shape: [6, 6], b.shape: [6, 1]}
    - {a.shape: [6, 1], b.shape: [6, 6]}
    - {a.shape: [6, 1], b.shape: [6]}
    - {a.shape: [6], b.shape: [6, 1]}
    - {a.shape: [37], b.shape: [1, 1, 1]}
    - {a.shape: [1, 1, 1], b.shape: [37]}
    - {a.shape: [3, 5, 19], b.shape: [5, 1]}
    - {a.shape: [5, 1], b.shape: [3, 5, 19]}
    - {a.shape: [3, 5, 19], b.shape: [3, 1, 1]}
    - {a.shape: [3, 1, 1], b.shape: [3, 5, 19]}
    - {a.shape: [3, 1, 4, 1], b.shape: [5, 1, 2]}
    - {a.shape: [5, 1, 2], b.shape: [3, 1, 4, 1]}
    - {a.shape: [2, 3, 2, 3, 5], b.shape: [3, 1, 3, 1]}
    - {a.shape: [3, 1, 3, 1], b.shape: [2, 3, 2, 3, 5]}
    - {a.shape: [0, 5], b.shape: [1, 5]}
    - {a.shape: [1, 5], b.shape: [0, 5]}
    - {a.shape: [3, 1], b.shape: [0]}
    - {a.shape: [0], b.shape: [3, 1]}
    - {a.shape: [3, 1031], b.shape: [3, 1]}
    - {a.shape: [3, 1], b.shape: [3, 1031]}

all:
  concat: [broadcast.essential, broadcast.further]

constants:
  concat:
    - {a.shape: [[3, 23]], a.fill: pairs, b.shape: [[]], b.fill: &lone [zeros, ones, {values: [2]}, special]}
    - {b.shape: [[3, 23]], b.fill: pairs, a.shape: [[1]], a.fill: *lone}

# The common patterns have loops of their own, each with its tail and its launch limit.
tails:
  combine:
    - zip: {m: [3, 2, 33, 2, 65537], n: [16, 67, 3, 4097, 2]}
    - {form: [0, 1, 2], swap: [0, 1]}
  let:
    a.shape: "[[m, n], [[], [n], [m, 1]][form]][swap]"
    b.shape: "[[m, n], [[], [n], [m, 1]][form]][1 - swap]"
