"""The band of keys that causal and windowed attention leave, for the compiled backends."""


def seen_keys(
    queries: int, keys: int, causal: bool, align: str, window: tuple[int, int] | None
) -> tuple[int, int]:
    """(first, end): query i sees those keys from i + first up to, but without, i + end."""
    everything = queries + keys
    left, right = (everything if side < 0 else min(side, everything) for side in window or (-1, -1))
    diagonal = keys - queries if align == "bottom_right" else 0
    return diagonal - left, diagonal + (0 if causal else right) + 1
