# yaml-language-server: $schema=../docs/schema.json
operator: crop_resize
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [1, 5, 5, 3], crop_size: [2, 3], valid: true}
        - {shape: [1, 5, 5, 3], crop_size: [2, 3], dtype: u8, method: nearest, valid: true}
        - {shape: [1, 5, 5, 3], crop_size: [0, 3], valid: false, error: crop_size}
        - {shape: [1, 5, 5, 3], crop_size: [2, -1], valid: false, error: crop_size}
        - {shape: [1, 5, 5, 3], crop_size: [2, 3], method: area, valid: false, error: method}
        - {shape: [5, 5, 3], crop_size: [2, 3], out.shape: [3, 2, 3, 3], valid: false, error: rank}
        - {shape: [1, 0, 5, 3], crop_size: [2, 3], valid: false, error: empty}
        - {shape: [1, 5, 5, 3], crop_size: [2, 3], dtype: i8, valid: false, error: dtype}
        - {shape: [1, 5, 5, 3], crop_size: [2, 3], boxes.shape: [3, 5], valid: false, error: boxes}
        - {shape: [1, 5, 5, 3], crop_size: [2, 3], boxes.dtype: f16, valid: false, error: boxes}
        - {shape: [1, 5, 5, 3], crop_size: [2, 3], box_index.shape: [2], valid: false, error: box_index}
        - {shape: [1, 5, 5, 3], crop_size: [2, 3], box_index.dtype: i64, valid: false, error: box_index}
        - {shape: [1, 5, 5, 3], crop_size: [2, 3], out.dtype: f16, valid: false, error: output_dtype}
        - {shape: [1, 5, 5, 3], crop_size: [2, 3], out.shape: [3, 3, 2, 3], valid: false, error: output_shape}
  Configuration: {fixture: configure, dataset: {combine: [crop_resize.oblong, {dtype: u8}]}}
  ManyBoxes:
    dataset: {x.shape: [[2, 3, 4, 1]], B: [257, 65537], crop_size: [[1, 1]], method: nearest}
  Methods:
    dataset: {method: [nearest, bilinear]}
    tests:
      RunSmall:
        mode: precommit
        dataset:
          combine: [crop_resize.small, crop_resize.dtypes, crop_resize.boxes, {extrapolation: 100}]
      RunLarge:
        mode: nightly
        dataset: {combine: [crop_resize.large, {dtype: [u8, f32]}, crop_resize.boxes, {extrapolation: 100}]}
      Oblong:
        dataset: {combine: [crop_resize.oblong, crop_resize.boxes, {extrapolation: -7.3}]}
      DefaultExtrapolation:
        dataset:
          x.shape: [[2, 5, 9, 3]]
          boxes.shape: [[40, 4]]
          boxes.fill: [{uniform: [-2, 3]}]
          crop_size: [[1, 1], [3, 5]]
      OtherDtypes:
        dataset:
          combine:
            - crop_resize.dtypes
            - {x.shape: [[3, 6, 11, 5]], boxes.shape: [[9, 4]], crop_size: [[7, 4]], fill: limits}
            - {boxes.fill: [{uniform: [-0.3, 1.3]}], extrapolation: -7.3}
      Halves:
        description: These corners fall between two pixels, where ways of rounding part.
        dataset:
          x.shape: [[2, 5, 9, 2]]
          dtype: [u8, f32]
          boxes.shape: [[40, 4]]
          boxes.fill: [{choice: [-0.375, -0.125, -0.0625, 0, 0.0625, 0.125, 0.3125, 0.375, 0.625, 1, 1.125]}]
          crop_size: [[3, 5]]
      Pixels:
        description: Grey, RGB and RGBA have paths of their own, and so do whole images.
        dataset:
          combine:
            - x.shape: [[2, 4, 8, 1], [2, 4, 8, 3], [2, 4, 8, 4]]
            - {boxes.shape: [[12, 4]], boxes.fill: [{choice: [0, 1]}], crop_size: [[4, 8], [8, 16], [2, 4]]}
            - {dtype: [u8, f32], extrapolation: -7.3}
