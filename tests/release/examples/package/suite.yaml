operator: softplus
tests:
  Shapes: {dataset: shapes.essential}
  Values: {dataset: {shape: [[3, 5, 67]]}, vary: [memory, fill]}
