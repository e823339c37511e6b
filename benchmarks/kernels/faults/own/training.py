"""Kernels of a training step: the loss and the optimiser."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.pointers import round_up

F32 = np.float32
BLOCK = 2048


def losses(logits, target, real, smoothing, *, start=-np.inf, guard=True, classes=None):
    """One pass over blocks of the vocabulary keeps a running maximum and sum."""
    logits = logits.astype(F32)
    top, total = np.full(len(logits), start, F32), np.zeros(len(logits), F32)
    for first in range(0, logits.shape[1], BLOCK):
        block = logits[:, first : first + BLOCK]
        new_top = np.maximum(top, block.max(1))
        base = np.where(new_top == -np.inf, 0, new_top) if guard else new_top
        total = total * np.exp(top - base) + np.exp(block - base[:, None]).sum(1)
        top = new_top
    column = np.clip(target, 0, logits.shape[1] - 1)[:, None]
    loss = top - np.take_along_axis(logits, column, 1)[:, 0]
    if smoothing:
        spread = (top[:, None] - logits).sum(1) / F32(classes or logits.shape[1])
        loss = F32(1 - smoothing) * loss + F32(smoothing) * spread
    return np.where(real, loss + np.log(total), 0)


def finish(loss, count, mean, out):
    out[...] = loss.sum() / F32(max(count, 1)) if mean else loss


@fault("token_loss", "attributes", dtypes=["f32"])
def loss_mean_counts_ignored_rows(logits, target, out, *, ignore_index, smoothing, mean, bug):
    real = target != ignore_index
    finish(losses(logits, target, real, smoothing), len(real) if bug else real.sum(), mean, out)


@fault("token_loss", "attributes", dtypes=["bf16"])
def loss_ignores_only_negatives(logits, target, out, *, ignore_index, smoothing, mean, bug):
    real = target >= 0 if bug else target != ignore_index
    finish(losses(logits, target, real, smoothing), real.sum(), mean, out)


@fault("token_loss", "special", dtypes=["f32"], sized=True)
def loss_masked_first_block_is_nan(logits, target, out, *, ignore_index, smoothing, mean, bug):
    real = target != ignore_index
    finish(losses(logits, target, real, smoothing, guard=not bug), real.sum(), mean, out)


@fault("token_loss", "tail", dtypes=["f16"], sized=True, subtle=True)
def loss_smooths_over_padding(logits, target, out, *, ignore_index, smoothing, mean, bug):
    real, width = target != ignore_index, logits.shape[1]
    classes = round_up(width, 128) if bug and width > BLOCK else width
    finish(losses(logits, target, real, smoothing, classes=classes), real.sum(), mean, out)


@fault("token_loss", "saturation", dtypes=["f32"])
def loss_maximum_starts_at_zero(logits, target, out, *, ignore_index, smoothing, mean, bug):
    real, start = target != ignore_index, 0 if bug else -np.inf
    finish(losses(logits, target, real, smoothing, start=start), real.sum(), mean, out)


def adamw(param, grad, m, v, *, step, lr, decay, grad_scale, early_epsilon=False, late_decay=False):
    g = grad.astype(F32) * F32(1 / grad_scale)
    m[...] = F32(0.9) * m + F32(0.1) * g
    v[...] = F32(0.999) * v + F32(0.001) * g * g
    # The host works out the corrections, in double precision.
    size, correction = F32(lr / (1 - 0.9**step)), F32((1 - 0.999**step) ** 0.5)
    root, epsilon = np.sqrt(v), F32(1e-8)
    divisor = (root + epsilon) / correction if early_epsilon else root / correction + epsilon
    p, kept, change = param.astype(F32), F32(1 - lr * decay), size * (m / divisor)
    param[...] = (p - change) * kept if late_decay else p * kept - change


@fault("adamw_step", "rounding", dtypes=["f32"], subtle=True)
def adamw_epsilon_before_correction(param, grad, m, v, *, bug, **settings):
    adamw(param, grad, m, v, early_epsilon=bug, **settings)


@fault("adamw_step", "rounding", dtypes=["f32"], subtle=True)
def adamw_decays_after_the_update(param, grad, m, v, *, bug, **settings):
    adamw(param, grad, m, v, late_decay=bug, **settings)


@fault("adamw_step", "tail", dtypes=["bf16"])
def adamw_tail_does_not_store_v(param, grad, m, v, *, bug, **settings):
    body = len(v) - len(v) % 4
    adamw(param[:body], grad[:body], m[:body], v[:body], **settings)
    adamw(param[body:], grad[body:], m[body:], v[body:].copy() if bug else v[body:], **settings)


@fault("adamw_step", "input changed", dtypes=["f32"])
def adamw_unscales_in_place(param, grad, m, v, *, grad_scale, bug, **settings):
    if bug and grad_scale != 1:
        grad *= F32(1 / grad_scale)
        grad_scale = 1
    adamw(param, grad, m, v, grad_scale=grad_scale, **settings)


@fault("adamw_step", "launch limit", dtypes=["f32"], sized=True)
def adamw_chunks_share_gradients(param, grad, m, v, *, bug, **settings):
    for first in range(0, len(param), 65536):
        chunk = slice(first, first + 65536)
        g = grad[: len(param[chunk])] if bug else grad[chunk]
        adamw(param[chunk], g, m[chunk], v[chunk], **settings)
