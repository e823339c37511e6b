# yaml-language-server: $schema=../docs/schema.json
# Rows for any operator that maps each float to a float.

shapes:
  concat:
    - shapes.edges
    - shapes.medium
    - shapes.thin_strided
    - combine: [shapes.essential, dtypes.other_floats]

# For `vary: [memory, inplace]`.
strided:
  concat: [shapes.awkward, {shape: [[5, 1031]]}]

# For `vary: [memory, fill, inplace]`.
values:
  concat:
    - combine: [{shape: [[3, 5, 67]]}, dtypes.floats]
    - shape: [[32, 8], [7], [4099]]

# Dense enough to land between two thresholds that lie close together.
sweeps:
  concat: [{combine: [shapes.every_value, dtypes.floats]}, elementwise.ranges]

ranges:
  concat:
    - shape: [[16411]]
      dtype: [f32, f64]
      fill: [magnitudes, {uniform: [0.5, 1.5]}, {uniform: [-20, 20]}, {uniform: [-110, 110]}]
    - {shape: [[16411]], dtype: f64, fill: [{uniform: [-760, 760]}]}

validity:
  table:
    - {shape: [3, 5], valid: true}
    - {shape: [], dtype: f16, valid: true}
    - {shape: [3, 5], dtype: i32, valid: false, error: dtype}
    - {shape: [3, 5], out.shape: [5, 3], valid: false, error: output_shape}
    - {shape: [3, 5], out.dtype: f16, valid: false, error: output_dtype}
