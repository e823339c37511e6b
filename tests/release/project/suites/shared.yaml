description: Every shared dataset that the manual names.
operator: sqrt
backends: numpy
tests:
  Tails: {dataset: shapes.tails}
  Powers: {dataset: shapes.powers}
  Scalar: {dataset: shapes.scalar}
  Ones: {dataset: shapes.ones}
  Empty: {dataset: shapes.empty}
  Deep: {dataset: shapes.deep}
  Thin: {dataset: shapes.thin}
  ThinStrided: {dataset: shapes.thin_strided}
  Edges: {dataset: shapes.edges}
  Essential: {dataset: shapes.essential}
  Rows: {dataset: shapes.rows}
  RowEdges: {dataset: shapes.row_edges}
  RowEssential: {dataset: shapes.row_essential}
  LongRows: {dataset: shapes.long_rows}
  Awkward: {dataset: shapes.awkward}
  Fills: {dataset: shapes.fills}
  Small: {dataset: shapes.small}
  Medium: {dataset: shapes.medium}
  Random: {dataset: shapes.random}
  EveryValue: {dataset: {combine: [shapes.every_value, {dtype: f16}]}}
  # These two are slow to run, and are still listed.
  Big: {mode: disabled, dataset: shapes.big}
  Large: {mode: disabled, dataset: shapes.large}
  Lengths:
    dataset: {let: {shape: "[n]"}}
    tests:
      Tails: {dataset: lengths.tails}
      Powers: {dataset: lengths.powers}
      Few: {dataset: lengths.few}
  Dtypes:
    operator: add
    dataset: {shape: [[3]]}
    tests:
      Floats: {dataset: dtypes.floats}
      Integers: {dataset: dtypes.integers}
      All: {dataset: dtypes.all}
  Broadcast: {operator: add, dataset: broadcast.all}
