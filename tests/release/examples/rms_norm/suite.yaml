operator: rms_norm
dataset: {x.dtype: bf16, weight.dtype: f32}
tests:
  Shapes:
    dataset: {combine: [shapes.row_essential], let: {weight.shape: "shape[-1:]"}}
  Values:
    dataset: {x.shape: [[32, 67]], weight.shape: [[67]], epsilon: [1e-6, 0.01]}
    vary: [memory, fill, inplace]
