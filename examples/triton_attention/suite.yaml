operator: attention
dataset: {dtype: [bf16, f32]}
tests:
  Lengths:
    description: One block of rows, several, and the tails around them.
    dataset:
      combine: {length: [1, 17, 32, 33, 64, 65, 200], depth: [32, 40]}
      let: {shape: "[3, length, depth]"}
  Strides:
    dataset: {shape: [[2, 80, 32]], memory: [padded, stepped, transposed, offset]}
  Peaked:
    description: Scores far apart, so that a few keys take nearly all the weight.
    dataset: {shape: [[2, 200, 32]], q.fill: [{uniform: [-8, 8]}]}
  Long:
    mode: nightly
    dataset: {shape: [[8, 1024, 64], [2, 2049, 128]]}
