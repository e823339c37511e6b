# yaml-language-server: $schema=../docs/schema.json
operator: cumsum
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [3, 5], axis: -2, valid: true}
        - {shape: [3, 5], axis: 2, valid: false, error: axis}
        - {shape: [3, 5], dtype: i8, valid: false, error: dtype}
  Configuration: {fixture: configure, dataset: shapes.small}
  Carries:
    description: Sums of small integers are exact in any order, so a carry lost between blocks shows.
    dataset:
      shape: [[3, 1031], [1, 65537]]
      exclusive: [false, true]
      reverse: [false, true]
      fill: [{integers: [1, 4]}]
  Models: {mode: nightly, dataset: {shape: [[8, 128256]], fill: positive, note: top-p sampling}}
