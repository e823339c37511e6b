"""Kernels with one wrong configuration, which is slower than the others on most shapes.

Each is tuned once, at the first shape that it meets.
"""

import triton
import triton.language as tl

from benchmarks.kernels.gpu.faults.hidden.common import DENSE, LAST_AXIS_ONLY, gpu_fault


@triton.autotune(
    [
        triton.Config({"ROWS": 1, "COLUMNS": 1024}, num_warps=4),
        triton.Config({"ROWS": 1, "COLUMNS": 256}, num_warps=2),
        triton.Config({"ROWS": 8, "COLUMNS": 128}, num_warps=1),
    ],
    key=["BUG"],
)
@triton.jit(do_not_specialize=["rows", "width"])
def _l2_normalize(
    x, out, rows, width, epsilon, BUG: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr
):
    squares = tl.zeros([COLUMNS], tl.float32)
    for turn in range(ROWS):
        row = tl.program_id(0).to(tl.int64) * ROWS + turn
        if not BUG:
            squares = tl.zeros([COLUMNS], tl.float32)
        for start in range(0, width, COLUMNS):
            columns = start + tl.arange(0, COLUMNS)
            inside = (row < rows) & (columns < width)
            values = tl.load(x + row * width + columns, inside, 0).to(tl.float32)
            squares += values * values
        total = tl.sum(squares)
        norm = tl.sqrt_rn(tl.where(total < epsilon, epsilon, total))
        for start in range(0, width, COLUMNS):
            columns = start + tl.arange(0, COLUMNS)
            inside = (row < rows) & (columns < width)
            values = tl.load(x + row * width + columns, inside, 0).to(tl.float32)
            tl.store(out + row * width + columns, values / norm, inside)


@gpu_fault(
    "l2_normalize",
    "configuration",
    dtypes=["f16"],
    memory=DENSE,
    where=LAST_AXIS_ONLY,
    steady=False,
)
def triton_l2_keeps_squares_between_rows(x, out, *, axes, epsilon, bug):
    def grid(config):
        return (triton.cdiv(rows, config["ROWS"]),)

    if x.numel() == 0:
        return
    width = x.shape[-1]
    rows = x.numel() // width
    _l2_normalize[grid](x, out, rows, width, float(epsilon), BUG=bug)


@triton.autotune(
    [
        triton.Config({"TILE_M": 32, "TILE_N": 32, "TILE_K": 32}, num_warps=4, num_stages=1),
        triton.Config({"TILE_M": 32, "TILE_N": 32, "TILE_K": 64}, num_warps=4, num_stages=1),
        triton.Config({"TILE_M": 16, "TILE_N": 128, "TILE_K": 16}, num_warps=1, num_stages=1),
    ],
    key=["BUG"],
)
@triton.jit(do_not_specialize=["M", "N", "K"])
def _matmul(
    a,
    b,
    out,
    M,
    N,
    K,
    BUG: tl.constexpr,
    TILE_M: tl.constexpr,
    TILE_N: tl.constexpr,
    TILE_K: tl.constexpr,
):
    tile = tl.program_id(0).to(tl.int64)
    across = tl.cdiv(N, TILE_M if BUG else TILE_N)
    rows = (tile // across * TILE_M + tl.arange(0, TILE_M))[:, None]
    columns = (tile % across * TILE_N + tl.arange(0, TILE_N))[None, :]
    total = tl.zeros([TILE_M, TILE_N], tl.float32)
    for start in range(0, K, TILE_K):
        inner = (start + tl.arange(0, TILE_K)).to(tl.int64)
        left = tl.load(a + rows * K + inner[None, :], (rows < M) & (inner[None, :] < K), 0)
        right = tl.load(b + inner[:, None] * N + columns, (inner[:, None] < K) & (columns < N), 0)
        total += tl.dot(left, right)
    tl.store(out + rows * N + columns, total, (rows < M) & (columns < N))


@gpu_fault(
    "matmul",
    "configuration",
    dtypes=["f16"],
    memory=["contiguous"],
    where=["a.ndim == 2", "b.ndim == 2"],
    steady=False,
)
def triton_matmul_assumes_square_tiles(a, b, out, *, bug):
    def grid(config):
        return (triton.cdiv(rows, config["TILE_M"]) * triton.cdiv(columns, config["TILE_N"]),)

    rows, columns = out.shape
    if out.numel():
        _matmul[grid](a, b, out, rows, columns, a.shape[1], BUG=bug)
