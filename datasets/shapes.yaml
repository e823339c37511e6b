# yaml-language-server: $schema=../docs/schema.json
# Shapes that any suite can name, as in `dataset: shapes.tails`.

small:
  shape: [[11, 11], [7, 13, 27], [2, 17, 27, 31], [4, 2, 13, 27], [5, 3, 11, 11]]

large:
  shape: [[4, 1, 131, 582], [1083, 1921], [3, 2, 485, 641], [3117, 4159], [4, 1, 595, 799]]

# One axis: every length that a vector's tail can have, and sizes around powers of two.
tails:
  combine: [lengths.tails]
  let: {shape: "[n]"}

powers:
  combine: [lengths.powers]
  let: {shape: "[n]"}

# The same lengths as rows of a matrix, for kernels that work row by row.
rows:
  concat: [lengths.tails, lengths.powers]
  let: {shape: "[2 + n % 3, n]"}

scalar:
  shape: [[]]

ones:
  shape: [[1], [1, 1], [1, 7], [7, 1], [1, 3, 5], [3, 1, 5], [3, 5, 1], [2, 1, 1, 3]]

empty:
  shape: [[0], [0, 5], [5, 0], [0, 3, 5], [3, 0, 5], [3, 5, 0]]

# Past what a 16-bit index or one dimension of a launch grid can hold.
thin:
  shape: [[65537], [65537, 1], [2, 65537]]

# The strided path has a launch of its own.
thin_strided:
  {shape: [[65537], [65537, 2]], memory: stepped}

deep:
  shape: [[2, 3, 2, 3, 5], [2, 1, 3, 2, 2, 3]]

# A few of each kind, cheap enough to cross with every memory form.
awkward:
  shape: [[], [1], [0, 5], [1, 7], [7, 1], [16], [37], [4, 64], [6, 6], [3, 1, 5], [2, 3, 4, 9]]

# Enough rows for each special value and magnitude to have its own: short, and with a tail.
fills:
  shape: [[32, 8], [3, 5, 67]]

# With `fill: exhaustive`, this holds every value of a 16-bit type.
every_value:
  shape: [[256, 256]]
  fill: exhaustive

# Every awkward size above, once.
edges:
  concat: [shapes.scalar, shapes.tails, shapes.powers, shapes.ones, shapes.empty, shapes.thin, shapes.deep]

# The least of them that still shows each kind of fault, for a kernel's further dtypes.
essential:
  concat:
    - {combine: [lengths.few], let: {shape: "[n]"}}
    - shape: [[], [1, 7], [7, 1], [0, 5], [5, 0], [3, 5, 9], [65537]]

# As `edges` and `essential`, for operators that work along the last axis.
row_edges:
  concat:
    - shapes.rows
    - shapes.ones
    - shapes.thin
    - shapes.deep
    - shape: [[19], [0, 5], [3, 0, 5], [33, 3], [65, 5], [129, 2], [257, 3], [1025, 2], [65537, 2]]

row_essential:
  concat:
    - {combine: [lengths.few], let: {shape: "[2 + n % 3, n]"}}
    - shape: [[19], [1, 7], [0, 5], [3, 5, 9], [257, 3], [65537, 2], [1, 65537]]

# Long enough for a narrow accumulator or one lost term to show, and for several tiles.
long_rows:
  shape: [[16, 1024], [9, 4099]]

# Past the sizes at which kernels go parallel, and still quick.
medium:
  shape: [[521, 515]]

big:
  shape: [[2051, 2053], [3, 2, 485, 641], [4194311]]

# Other shapes for each seed.
random:
  combine:
    - rank: [1, 2, 3, 4]
    - {p: {range: [1, 6]}, q: {range: [1, 12]}, r: {range: [1, 40]}, s: {range: [1, 140]}}
  let: {shape: "[p, q, r, s][-rank:]"}
  where: p * q * r * s < 20000 and (rank > 3 or p == 1) and (rank > 2 or q == 1) and (rank > 1 or r == 1)
  sample: 12
