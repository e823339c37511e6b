operator: topk
tests:
  Shapes:
    dataset: {combine: [shapes.row_essential, {k: [1, 3]}], where: "k <= shape[-1]"}
  Values:
    dataset: {shape: [[32, 19]], k: [5, 19]}
    vary: [memory, fill]
