"""What a kernel declares of its arithmetic."""

from typing import Literal, NamedTuple


class Declared(NamedTuple):
    """The fields are options of a kernel, with their defaults."""

    precision: Literal["strict", "fast"] = "strict"
    flush_to_zero: bool = False
    matmul_inputs: str | None = None
    accumulator: str | int | None = None
    requantize: str = "float"
