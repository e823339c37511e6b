"""How much valfw takes before it refuses. Each limit lies well above real use."""

MAX_FILE_BYTES = 8 * 2**20
# Levels of lists and mappings in a file, and of datasets within datasets, references included.
MAX_NESTING = 64
# Values in a file, each alias counted as what it stands for.
MAX_VALUES = 1_000_000
# Columns and forms in one dataset, each reference counted as what it stands for.
MAX_DATASET_PARTS = 50_000

MAX_EXPRESSION_LENGTH = 10_000
# For one evaluation. Each operation, list element and character that it handles is a step.
MAX_EXPRESSION_STEPS = 200_000
MAX_INTEGER_BITS = 1023

# Rows that the filters of one dataset may look at.
MAX_SCANNED_ROWS = 5_000_000
# Rows that `sample` may try against a filter.
MAX_DRAWS = 500_000

MAX_PAIRWISE_FACTORS = 256
MAX_PAIRWISE_LEVELS = 20_000
MAX_PAIRS = 2_000_000
# For one covering array. Each look at a clause is a step, and so is each factor that it reads.
MAX_CONSTRAINT_STEPS = 10_000_000

MAX_CASES = 2_000_000
MAX_TENSOR_BYTES = 2**31
