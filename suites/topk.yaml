# yaml-language-server: $schema=../docs/schema.json
operator: topk
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [3, 5], k: 5, valid: true}
        - {shape: [3, 5], k: 6, valid: false, error: k}
        - {shape: [3, 5], k: 0, valid: false, error: k}
        - {shape: [3, 5], k: 1, axis: 2, valid: false, error: axis}
  Configuration:
    fixture: configure
    dataset: {table: [{shape: [2, 9, 4], k: 3, axis: 1, values.shape: [2, 3, 4], indices.dtype: i64}]}
  Counts:
    description: Kernels change their algorithm as k grows, and may lose a tie at the cut.
    dataset: {shape: [[3, 300]], k: [2, 32, 33, 129, 300], largest: [true, false], fill: [uniform, ties]}
  Clusters:
    description: A long row is cut into blocks, and all the winners may lie in one.
    dataset: {shape: [[8, 4099]], k: [40, 200], largest: [true, false], fill: runs}
  Models: {mode: nightly, dataset: {concat: [models.routers, {combine: [models.llama_logits, {k: 50}]}]}}
