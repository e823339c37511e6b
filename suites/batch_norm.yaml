# yaml-language-server: $schema=../docs/schema.json
operator: batch_norm
retype: true
generate: true
tests:
  Validate:
    fixture: validate
    dataset:
      table:
        - {shape: [2, 6, 3, 3], mean.present: false, variance.present: false, valid: true}
        - {shape: [2, 6, 3, 3], mean.present: false, valid: false, error: statistics}
        - {shape: [2, 6, 3, 3], mean.shape: [3], valid: false, error: shape}
  Configuration:
    fixture: configure
    dataset: {table: [{shape: [2, 6, 3, 5], out.shape: [2, 6, 3, 5]}]}
  Training:
    description: The statistics are the batch's own.
    dataset: {mean.present: false, variance.present: false, layout: [NCHW, NHWC]}
    tests:
      Sizes: {dataset: {shape: [[2, 3, 1, 1], [67, 5, 1, 1], [3, 67, 2, 3], [2, 3, 33, 35]]}}
      Values: {dataset: {shape: [[3, 9, 2, 5]]}, vary: [fill]}
      Dtypes: {dataset: {shape: [[5, 9, 7, 9]], dtype: [f16, bf16, f64]}}
      LargeMean:
        description: A mean that is kept in 16 bits loses the differences from it.
        dataset: {shape: [[3, 9, 2, 5]], dtype: [f16, bf16], x.fill: large_mean}
      Models: {mode: nightly, dataset: models.resnet50}
  Models: {mode: nightly, dataset: {combine: [models.resnet50, {layout: [NCHW, NHWC]}]}}
  ShortChannels:
    description: Many short channels have tight bounds, which a variance from raw squares misses.
    dataset:
      {shape: [[2, 48, 2, 2]], mean.present: false, variance.present: false, layout: [NCHW, NHWC], x.fill: large_mean}
