# The other entries of `shapes` are still the shared ones.
ours:
  shape: [[2, 3], [5]]
