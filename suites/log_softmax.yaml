# yaml-language-server: $schema=../docs/schema.json
operator: log_softmax
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [3, 5], axis: -2, valid: true}
        - {shape: [3, 5], axis: 2, valid: false, error: axis}
  Configuration: {fixture: configure, dataset: shapes.small}
  Masks:
    description: A blockwise kernel must survive whole blocks of -inf.
    dataset: {shape: [[24, 9], [24, 150], [12, 2100]], dtype: [f16, f32], fill: [{runs: [-.inf]}]}
  Unlikely:
    description: The logarithm of a softmax is -inf where the weight underflows.
    dataset: {shape: [[9, 67]], axis: [0, 1], fill: [{uniform: [-200, 200]}]}
  Models: {mode: nightly, dataset: models.llama_logits}
