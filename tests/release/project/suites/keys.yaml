operator: softmax
backends: mine
tags: [ours]
dataset: {axis: -1}
tests:
  Modes:
    dataset: {shape: [[2, 5]]}
    tests:
      Default:
      Precommit: {mode: precommit}
      Nightly: {mode: nightly}
      All: {mode: all}
      Disabled: {mode: disabled}
  Tagged: {tags: slow, timeout: 60, fixture: run, tolerance: auto, dataset: {shape: [[3]]}}
  TwoBackends: {backends: [numpy, mine], dataset: {shape: [[3], [4]], dtype: [f32, f64]}}
  Outer:
    description: A group's columns are read inside it, and it reads those of its tests.
    dataset: {m: [2, 3], where: m != n}
    tests:
      Inner: {dataset: {n: [3, 4], let: {shape: "[m, n]"}}}
