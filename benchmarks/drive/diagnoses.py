"""Checks the first line of a failure against the tensors that the run saved."""

import re

import numpy as np

from benchmarks.kernels.plain import Array

COUNT = r"([\d,]+)"
AXIS = r"(axis \w|the innermost axis|the whole tensor)"


def number(text: str) -> int:
    return int(text.replace(",", ""))


def positions(shape: tuple[int, ...], axis: str) -> Array:
    """Each element's index along the named axis."""
    if axis == "the whole tensor":
        return np.arange(np.prod(shape, dtype=int)).reshape(shape)
    name = "W" if "innermost" in axis else axis[-1]
    return np.indices(shape)[int(name) if name.isdigit() else "NCHW".index(name) - 4]


def described(claim: str, got: Array, right: Array, inputs: list[Array]) -> Array | None:
    """The elements that a claim may be about, or None if it is of no known form."""
    dtype, got, right = got.dtype, got.astype(float), right.astype(float)
    if match := re.search(f"in the (first|last) {COUNT} of {AXIS}", claim):
        at, count = positions(got.shape, match[3]), number(match[2])
        return at < count if match[1] == "first" else at > at.max() - count
    if match := re.search(f"at index {COUNT} of {AXIS}", claim):
        return positions(got.shape, match[2]) == number(match[1])
    if match := re.search(r"each is (\S+) times", claim):
        return np.isclose(got, right * float(match[1]), rtol=0.07, atol=0)
    if match := re.search(r"each is within (\S+)%", claim):
        return np.isclose(got, right, rtol=float(match[1]) / 100, atol=0)
    if match := re.search(f"all are close: at most {COUNT} ULP", claim):
        return np.abs(got - right) <= number(match[1]) * np.spacing(np.abs(right).astype(dtype))
    if "on the edge of the last two axes" in claim:
        rows, columns = np.indices(got.shape)[-2:]
        return (rows % rows.max() == 0) | (columns % columns.max() == 0)
    if claim.endswith("transposed"):
        turned = (np.swapaxes(right, -1, -2), right.T)
        same = any(np.allclose(got.ravel(), t.ravel(), 0.01, 0, equal_nan=True) for t in turned)
        return np.full(got.shape, same)
    if match := re.search("only where an input is (.*)", claim):
        tests = {
            "NaN": np.isnan,
            "infinite": np.isinf,
            "zero": lambda x: x == 0,
            "subnormal": lambda x: (x != 0) & (np.abs(x) < np.finfo(x.dtype).tiny),
        }
        marks = [test(x) for name, test in tests.items() if name in match[1] for x in inputs]
        return np.any(
            [
                np.broadcast_to(mark.squeeze() if mark.size == 1 else mark, got.shape)
                for mark in marks
            ],
            0,
        )
    return {
        "each is NaN": np.isnan(got),
        "each is infinite": np.isinf(got),
        "each is 0": got == 0,
        "each is off by 1": np.abs(got - right) == 1,
        "only the sign of zero differs": (got == 0) & (right == 0),
        "only where NaN or an infinity is expected": ~np.isfinite(right),
    }.get(claim)


def verify(message: str, inputs: list[str]) -> str:
    """Returns "true", "FALSE", "doubtful", "silent" (no diagnosis) or "unchecked"."""
    head, *claims = message.partition("\n")[0].split("; ")
    count, saved = re.search(f"{COUNT} of ", head), re.search(r"saved +(\S+)", message)
    if not claims:
        return "silent"
    worst = re.search(r"worst +(\w+)", message)
    if not (count and saved and worst):
        return "unchecked"
    with np.load(saved[1]) as tensors, np.errstate(all="ignore"):
        name = worst[1]
        got = tensors[f"{name}_after" if name in inputs else name]
        right = tensors[f"{name}_expected"].astype(got.dtype)
        present = [tensors[n] for n in inputs if n in tensors]
        differs = (got != right) | (np.signbit(got) != np.signbit(right))
        regions = [described(claim, got, right, present) for claim in claims]
        if any(region is None for region in regions):
            return "unchecked"
        region = np.all(regions, 0)
        gross = ~np.isclose(got.astype(float), right, rtol=0.1, atol=0.1, equal_nan=True)
    if (differs & region).sum() < number(count[1]):
        return "FALSE"
    # A gross error elsewhere may be one that the contract leaves open, so it needs reading.
    return "doubtful" if (gross & ~region).any() else "true"
