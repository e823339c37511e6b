# yaml-language-server: $schema=../docs/schema.json
operator: cross_entropy
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {N: 3, C: 5, label_smoothing: 0.5, valid: true}
        - {N: 3, C: 0, valid: false, error: classes}
        - {N: 3, C: 5, label_smoothing: 1.0, valid: false, error: label_smoothing}
        - {logits.shape: [3, 5], target.shape: [5], valid: false, error: shape}
  Configuration:
    fixture: configure
    dataset: {table: [{N: 3, C: 5, out.shape: []}, {N: 3, C: 5, reduction: none, out.shape: [3]}]}
  Ignored:
    description: The mean is over the rows that count, and an ignored index may be a class.
    grad: true
    dataset:
      combine:
        - {N: 4, C: 9, reduction: [mean, sum, none], label_smoothing: [0.0, 0.1]}
        - table:
            - {target.fill: {values: [-100, 8, -100, -100]}}
            - {target.fill: {values: [3, 0, 3, 8]}, ignore_index: 3}
            - {target.fill: {values: [-100]}}
  Vocabulary:
    description: Llama 3's has several blocks and a tail, and more classes than 16 bits can count.
    grad: true
    dataset: {N: 2, C: 128256, dtype: bf16, target.fill: {values: [128255, 65536]}, reduction: none}
  Models: {mode: nightly, grad: true, dataset: {combine: [model_layers.cross_entropy, {dtype: [bf16, f32]}]}}
