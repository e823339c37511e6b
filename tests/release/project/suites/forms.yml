operator: exp
backends: numpy
tests:
  Columns: {dataset: forms.columns}
  CombineColumns: {dataset: forms.combine_columns}
  ZipColumns: {dataset: forms.zip_columns}
  ZipDatasets: {dataset: forms.zip_datasets}
  Concat: {dataset: forms.concat}
  PairwiseColumns: {dataset: forms.pairwise_columns}
  PairwiseDatasets: {dataset: forms.pairwise_datasets}
  Sample: {dataset: forms.sample}
  Anchors: {dataset: forms.anchors}
  Tiles: {operator: matmul, dataset: gemm.tiles}
  Typed: {operator: matmul, dataset: gemm.typed}
