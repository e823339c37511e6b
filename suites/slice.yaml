# yaml-language-server: $schema=../docs/schema.json
operator: slice
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [3], slices: [[5, 1, 1]], valid: true}
        - {shape: [3], slices: [[0, 3, 0]], valid: false, error: step}
        - {shape: [3], slices: [[0, 3, 1], [0, 3, 1]], valid: false, error: slices}
  Configuration:
    fixture: configure
    dataset: {table: [{shape: [2, 9, 9], slices: [[1, 8, 3], [-1, -99, -2]], out.shape: [2, 3, 5]}]}
  Ends:
    description: Places inside, at and past each end, in both directions.
    dataset:
      combine: [{shape: [[3, 9]], start: [0, 8, 9, -1, -9], stop: [0, 4, 99, -1, -99], step: [2, -1]}]
      let: {slices: "[[start, stop, step]]"}
