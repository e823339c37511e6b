# yaml-language-server: $schema=../docs/schema.json
small:
  zip:
    shape: [[12, 4, 16, 15], [7, 12, 11, 21], [7, 12, 11, 21], [11, 6, 3, 7]]
    groups: [2, 4, 6, 3]

large:
  zip:
    shape: [[3, 20, 43, 210], [3, 15, 213, 283], [2, 16, 115, 500]]
    groups: [5, 3, 4]

essential:
  table:
    - {shape: [6, 5, 7], groups: 2}
    - {shape: [2, 6, 1, 1], groups: 3}
    - {shape: [0, 9, 4, 4], groups: 3}
    - {shape: [2, 35, 3, 11], groups: 7}
    - {shape: [1, 32, 4, 8], groups: 2}

edges:
  concat:
    - channel_shuffle.essential
    - {shape: [[2, 6, 0, 4], [2, 6, 4, 0], [1, 6, 1, 5], [3, 6, 5, 1], [6, 1, 1], [6, 6, 6, 6]], groups: 2}
    - {combine: [lengths.few, {groups: 3}], let: {shape: "[2, 6, 1, n]"}}
    - {groups: [2, 3, 4, 5, 8, 17], k: [2, 3, 7, 8, 17, 33], let: {shape: "[2, groups * k, 1, 3]"}}
    - {shape: [[65537, 4, 1, 1], [1, 4, 65537, 1], [1, 4, 1, 65537], [1, 65538, 1, 2]], groups: 2}
