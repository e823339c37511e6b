operator: exp
tests:
  Dense: {dataset: {shape: [[3], [4, 9]], dtype: [f32, f64]}}
  Strided: {dataset: {shape: [[4, 5], [4, 19], [2, 3, 11]], memory: stepped}}
  Half: {dataset: {shape: [[3], [4, 9]], dtype: f16}}
  Deep: {dataset: {shape: [[1, 2, 1, 2]]}}
  Specials: {dataset: {shape: [[3]], fill: {values: [.nan, .inf, -.inf]}, note: "NaN & ±∞"}}
  Weak: {operator: softmax, dataset: {shape: [[3, 1]]}}
  Validate:
    operator: softmax
    fixture: validate
    dataset: {shape: [[3]], axis: 1, valid: false}
