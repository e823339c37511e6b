# yaml-language-server: $schema=../docs/schema.json
dtypes: {dtype: [u8, u16, i16, u32, i32, f16, f32]}

boxes:
  boxes.fill: [{uniform: [0, 1]}, {uniform: [-2, 3]}]

small:
  zip:
    x.shape: [[1, 5, 5, 1], [1, 5, 5, 3], [1, 5, 5, 1], [10, 30, 30, 15]]
    boxes.shape: [[5, 4], [5, 4], [5, 4], [20, 4]]
    crop_size: [[2, 2], [2, 2], [10, 10], [10, 10]]

large:
  table:
    - {x.shape: [4, 241, 317, 3], boxes.shape: [12, 4], crop_size: [112, 97]}
    - {x.shape: [2, 37, 51, 259], boxes.shape: [33, 4], crop_size: [7, 9]}

oblong:
  table:
    - {x.shape: [1, 1, 1, 1], boxes.shape: [1, 4], crop_size: [1, 1]}
    - {x.shape: [2, 1, 9, 2], boxes.shape: [6, 4], crop_size: [3, 5]}
    - {x.shape: [2, 9, 1, 2], boxes.shape: [6, 4], crop_size: [5, 3]}
    - {x.shape: [3, 4, 7, 3], boxes.shape: [0, 4], crop_size: [2, 3]}
    - {x.shape: [3, 4, 7, 3], boxes.shape: [4, 4], crop_size: [1, 9]}
    - {x.shape: [3, 7, 4, 4], boxes.shape: [2, 4], crop_size: [9, 1]}
    - {x.shape: [5, 5, 5, 5], boxes.shape: [5, 4], crop_size: [5, 5]}
    - {x.shape: [5, 13, 29, 17], boxes.shape: [9, 4], crop_size: [7, 3]}
    - {x.shape: [2, 6, 5, 67], boxes.shape: [5, 4], crop_size: [3, 4]}
    - {x.shape: [2, 8, 32, 64], boxes.shape: [4, 4], crop_size: [4, 32]}
    - {x.shape: [2, 47, 83, 1], boxes.shape: [33, 4], crop_size: [21, 33]}
    - {x.shape: [1, 2, 2, 65537], boxes.shape: [1, 4], crop_size: [1, 2]}
    - {x.shape: [1, 2, 65537, 1], boxes.shape: [5, 4], crop_size: [2, 257]}
