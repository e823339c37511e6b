# yaml-language-server: $schema=../docs/schema.json
attributes:
  zip: {scale: [2, 0.5, -1.3, 1], shift: [1, 2, 0, -0.7]}

exponents:
  concat: [{v: [0, 1, 2, 3, 4, -1, -2, -3, 0.5, -0.5, 1.5, .inf, -.inf, .nan]}]
  let: {y.fill: "{'values': [v]}"}

builds:
  table:
    - &normal
      note: the normal build
      tensors:
        - &f32 {shape: [1, 2, 2, 1]}
        - *f32
        - *f32
        - &shift {shape: [1], role: shift, buffer: [0.0]}
        - &scale {shape: [1], role: scale, buffer: [1.0]}
      inputs: [0, 1]
      outputs: [2]
      params: [3, 4]
      steps: [{build: SUCCESS}]
    - <<: *normal
      note: a second build is refused
      steps: [{build: SUCCESS}, {build: OPERATION_FORBIDDEN}]
    - &invalid
      <<: *normal
      note: three inputs
      tensors: [*f32, *f32, *f32, *f32, *shift, *scale]
      inputs: [0, 1, 2]
      outputs: [3]
      params: [4, 5]
      steps: [{build: INVALID_PARAMETER}]
    - {<<: *invalid, note: two outputs, inputs: [0, 1], outputs: [2, 3]}
    - &refused {<<: *normal, note: an empty tensor list, tensors: [], steps: [{build: INVALID_PARAMETER}]}
    - {<<: *refused, note: a list of the two inputs only, tensors: [*f32, *f32]}
    - {<<: *refused, note: shift is i64, tensors: [*f32, *f32, *f32, {<<: *shift, dtype: i64}, *scale]}
    - {<<: *refused, note: scale is i64, tensors: [*f32, *f32, *f32, *shift, {<<: *scale, dtype: i64}]}
    - <<: *refused
      note: shift has a role that pow lacks
      tensors: [&i32 {shape: [1, 2, 2, 1], dtype: i32}, *i32, *i32, {<<: *shift, role: activation_type}, *scale]
    - <<: *refused
      note: scale has a role that pow lacks
      tensors: [*i32, *i32, *i32, *shift, {<<: *scale, role: activation_type}]
    - {<<: *refused, note: shift has no buffer, tensors: [*i32, *i32, *i32, {shape: [1], role: shift}, *scale]}
    - {<<: *refused, note: scale has no buffer, tensors: [*i32, *i32, *i32, *shift, {shape: [1], role: scale}]}
    - {<<: *normal, note: there is no primitive before a build, steps: [{primitive: null}]}
    - <<: *normal
      note: the primitive holds the attributes
      steps: [{build: SUCCESS}, {primitive: {shift: 0.0, scale: 1.0}}]

other_builds:
  table:
    - &given
      <<: *normal
      note: values other than the defaults
      tensors: [*f32, *f32, *f32, {<<: *shift, buffer: [0.25]}, {<<: *scale, buffer: [-3.0]}]
      steps: [{build: SUCCESS}, {primitive: {shift: 0.25, scale: -3.0}}]
    - <<: *given
      note: a failed build changes nothing
      steps:
        - {build: INVALID_PARAMETER, params: [3, 0]}
        - {primitive: null}
        - {build: SUCCESS, params: [4]}
        - {primitive: {shift: 0.0, scale: -3.0}}
    - {<<: *refused, note: more parameters than attributes, tensors: [*f32, *f32, *f32, *shift, *scale], params: [3, 4, 3]}
    - <<: *refused
      note: shift has two elements
      tensors: [*f32, *f32, *f32, {shape: [2], role: shift, buffer: [0.0, 0.0]}, *scale]
