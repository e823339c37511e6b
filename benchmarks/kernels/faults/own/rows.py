"""Kernels that work row by row: a fused add and norm, the routing of experts, and a scan."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.pointers import as_dense, round_up

F32 = np.float32


def add_and_norm(x, residual, weight, epsilon, offset, *, width=None, squares_in=F32, inside=True):
    total = x.astype(F32) + residual.astype(F32)
    squares = np.square(total.astype(squares_in)).sum(-1, F32, keepdims=True)
    mean = squares / F32(width or x.shape[1])
    root = np.sqrt(mean + F32(epsilon)) if inside else np.sqrt(mean) + F32(epsilon)
    residual[...] = total
    x[...] = total / root * (weight.astype(F32) + F32(offset))


@fault("fused_add_norm", "overflow", dtypes=["f16"])
def rms_squares_in_half(x, residual, weight, *, epsilon, weight_offset, bug):
    add_and_norm(x, residual, weight, epsilon, weight_offset, squares_in=x.dtype if bug else F32)


@fault("fused_add_norm", "attributes", dtypes=["bf16"], sized=True)
def rms_wide_path_drops_offset(x, residual, weight, *, epsilon, weight_offset, bug):
    wide = x.shape[1] >= 2048 and x.shape[1] % 8 == 0
    add_and_norm(x, residual, weight, epsilon, 0 if bug and wide else weight_offset)


@fault("fused_add_norm", "strides", dtypes=["f16"], memory=["contiguous", "padded"])
def rms_residual_pitch_ignored(x, residual, weight, *, epsilon, weight_offset, bug):
    residual = as_dense(residual) if bug and residual.size else residual
    add_and_norm(x, residual, weight, epsilon, weight_offset)


@fault("fused_add_norm", "tail", dtypes=["bf16"], sized=True, subtle=True)
def rms_mean_over_padded_width(x, residual, weight, *, epsilon, weight_offset, bug):
    width = round_up(x.shape[1], 64) if bug and x.shape[1] > 1024 else None
    add_and_norm(x, residual, weight, epsilon, weight_offset, width=width)


@fault("fused_add_norm", "rounding", dtypes=["f16"], subtle=True)
def rms_epsilon_outside_root(x, residual, weight, *, epsilon, weight_offset, bug):
    add_and_norm(x, residual, weight, epsilon, weight_offset, inside=not bug)


def pick(scores, k, *, taken=-np.inf, last=False):
    """k rounds of argmax, each of which strikes out its winner."""
    scores, rows = scores.astype(F32), np.arange(len(scores))
    winners = np.empty((len(scores), k), np.int32)
    for turn in range(k):
        best = scores.shape[1] - 1 - scores[:, ::-1].argmax(1) if last else scores.argmax(1)
        winners[:, turn], scores[rows, best] = best, taken
    return winners


def softmax(logits):
    logits = logits.astype(F32)
    powers = np.exp(logits - logits.max(1, keepdims=True))
    return powers * (1 / powers.sum(1, keepdims=True))


def gate(logits, experts, renormalize):
    rows = np.arange(len(logits))[:, None]
    return softmax(logits[rows, experts]) if renormalize else softmax(logits)[rows, experts]


@fault("moe_route", "rounding", dtypes=["bf16"])
def moe_ties_go_to_the_last(logits, weights, experts, *, k, renormalize, bug):
    experts[...] = pick(logits, k, last=bug)
    weights[...] = gate(logits, experts, renormalize)


@fault("moe_route", "overflow", dtypes=["f32"])
def moe_winner_struck_out_with_zero(logits, weights, experts, *, k, renormalize, bug):
    # Once the other probabilities underflow, the same expert wins again.
    experts[...] = pick(softmax(logits), k, taken=0) if bug else pick(logits, k)
    weights[...] = gate(logits, experts, renormalize)


@fault("moe_route", "narrow", dtypes=["f16"], sized=True)
def moe_expert_in_a_byte(logits, weights, experts, *, k, renormalize, bug):
    winners = pick(logits, k)
    weights[...] = gate(logits, winners, renormalize)
    experts[...] = winners.astype(np.uint8) if bug else winners


@fault("moe_route", "attributes", dtypes=["f32"])
def moe_top_1_never_renormalizes(logits, weights, experts, *, k, renormalize, bug):
    experts[...] = pick(logits, k)
    weights[...] = gate(logits, experts, renormalize and not (bug and k == 1))


@fault("moe_route", "tail", dtypes=["f16"])
def moe_idle_lanes_join_softmax(logits, weights, experts, *, k, renormalize, bug):
    experts[...] = pick(logits, k)
    idle = -logits.shape[1] % 32 if logits.shape[1] > 32 else 0
    lanes = np.pad(logits, [(0, 0), (0, idle)], constant_values=0 if bug else -np.inf)
    weights[...] = gate(lanes, experts, renormalize)


def scan(x, out, exclusive, reverse, *, block=256, wide=None, carries=None):
    """Scans each block, and then adds to it the sum of the blocks before."""
    if reverse:
        x, out = x[:, ::-1], out[:, ::-1]
    outer, length, inner = x.shape
    block = max(min(block, length), 1)
    blocks = -(-length // block)
    wide = wide or (np.int64 if x.dtype.kind == "i" else F32)
    tiles = np.zeros((outer, blocks * block, inner), wide)
    tiles[:, int(exclusive) : length] = x[:, :-1] if exclusive else x
    sums = np.add.accumulate(tiles.reshape(outer, blocks, block, inner), 2, wide)
    totals = sums[:, :-1, -1]
    sums[:, 1:] += (carries(totals) if carries else np.add.accumulate(totals, 1))[:, :, None]
    out[...] = sums.reshape(tiles.shape)[:, :length]


@fault("prefix_sum", "launch limit", dtypes=["f32"], sized=True)
def scan_has_only_two_levels(x, out, *, exclusive, reverse, bug):
    def one_block_each(totals):
        parts = np.split(totals, range(256, totals.shape[1], 256), 1)
        return np.concatenate([np.add.accumulate(part, 1) for part in parts], 1)

    scan(x, out, exclusive, reverse, carries=one_block_each if bug else None)


@fault("prefix_sum", "overflow", dtypes=["f32"], subtle=True)
def scan_exclusive_by_subtraction(x, out, *, exclusive, reverse, bug):
    scan(x, out, exclusive and not bug, reverse)
    if exclusive and bug:
        out -= x


@fault("prefix_sum", "narrow", dtypes=["f16"], sized=True, subtle=True)
def scan_carry_in_half(x, out, *, exclusive, reverse, bug):
    def through_memory(totals):
        return np.add.accumulate(totals.astype(x.dtype if bug else F32), 1)

    scan(x, out, exclusive, reverse, block=128, carries=through_memory)


@fault("prefix_sum", "tail", dtypes=["i32"], sized=True)
def scan_reverse_drops_ragged_carry(x, out, *, exclusive, reverse, bug):
    scan(x, out, exclusive, reverse)
    whole = x.shape[1] // 1024 * 1024
    if bug and reverse:  # the ragged block comes first, and passes nothing on
        scan(x[:, :whole], out[:, :whole], exclusive, reverse)


@fault("prefix_sum", "narrow", dtypes=["i32"])
def scan_blocks_in_32_bits(x, out, *, exclusive, reverse, bug):
    scan(x, out, exclusive, reverse, wide=np.int32 if bug else np.int64)
