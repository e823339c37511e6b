# yaml-language-server: $schema=../docs/schema.json
operator: grouped_matmul
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {M: 0, K: 4, N: 5, valid: true}
        - {M: 3, K: 4, N: 5, G: 0, valid: false, error: groups}
        - {a.shape: [3, 4], b.shape: [2, 4, 5], offsets.shape: [2], valid: false, error: shape}
  Configuration: {fixture: configure, dataset: {M: 3, K: 4, N: 5, out.shape: [[3, 5]]}}
  Groups:
    description: Empty ones come first, last and side by side. Others end inside a tile, or at its edge.
    dataset:
      combine:
        - {G: 5, M: 160, K: 32, N: 24, dtype: [bf16, f32]}
        - offsets.fill:
            - {values: [0, 0, 0, 1, 160, 160]}
            - {values: [0, 131, 131, 131, 159, 160]}
            - {values: [0, 32, 64, 96, 128, 160]}
            - {values: [0, 0, 0, 0, 0, 160]}
  ManyGroups:
    description: More experts than tokens.
    dataset: {G: [64, 257], M: 19, K: 8, N: 5}
  Models: {mode: nightly, dataset: {combine: [model_layers.grouped_matmul, {dtype: [f16, bf16]}]}}
