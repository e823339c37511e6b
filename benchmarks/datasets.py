"""What huge products cost beside small ones, and the size of covering arrays beside PICT's."""

import argparse
import tempfile
import time
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path

from tabulate import tabulate

import valfw
from valfw.datasets.pairwise import cover

# Each model's factor sizes, and the number of rows that PICT takes for it.
PICT_ROWS = {
    "3^4": ([3] * 4, 9),
    "3^13": ([3] * 13, 18),
    "4^15 3^17 2^29": ([4] * 15 + [3] * 17 + [2] * 29, 37),
    "4^1 3^39 2^35": ([4] + [3] * 39 + [2] * 35, 27),
    "2^100": ([2] * 100, 15),
    "10^20": ([10] * 20, 210),
}
PRODUCTS = """
small: &small {a: {range: [10]}, b: {range: [10]}, c: {range: [10]}}
huge: &huge {a: {range: [10_000]}, b: {range: [10_000]}, c: {range: [10_000]}}
drawn_sample: {<<: *small, c: {range: [20]}, sample: 1000}
small_sample: {<<: *small, sample: 1000}
huge_sample: {<<: *huge, sample: 1000}
"""


def covers_every_pair(sizes: Sequence[int], rows: Sequence[Sequence[int]]) -> bool:
    return all(
        {(row[i], row[j]) for row in rows}
        == {(a, b) for a in range(sizes[i]) for b in range(sizes[j])}
        for i, j in combinations(range(len(sizes)), 2)
    )


def products(file: Path, repeats: int) -> list[tuple[str, float, float, float]]:
    """Each figure is the best of so many runs, from reading the file to having the result."""
    jobs: dict[str, Callable[[str], object]] = {
        "count": lambda size: len(valfw.rows(f"{file}:{size}")),
        "one row": lambda size: valfw.rows(f"{file}:{size}")[-377],
        "sample: 1000": lambda size: list(valfw.rows(f"{file}:{size}_sample")),
    }
    table = []
    # All of 10^3 rows need no draw, so that peer is also given twice as many.
    peers = [*((name, "small") for name in jobs), ("sample: 1000", "drawn")]
    for name, peer in peers:
        small, huge = (
            1e3 * min(timeit.repeat(partial(jobs[name], size), number=1, repeat=repeats))
            for size in (peer, "huge")
        )
        table.append((name + " of 2,000" * (peer == "drawn"), small, huge, huge / small))
    return table


def arrays() -> list[tuple[str, int, int, float, bool, float]]:
    table = []
    for model, (sizes, pict) in PICT_ROWS.items():
        start = time.process_time()
        rows = cover(sizes)
        spent = 1e3 * (time.process_time() - start)
        covered = covers_every_pair(sizes, rows)
        table.append((model, len(rows), pict, len(rows) / pict, covered, spent))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=50, help="of each timing")
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "products.yaml")
        file.write_text(PRODUCTS)
        headers = ["Work", "10^3 rows, ms", "10^12 rows, ms", "Ratio"]
        print(tabulate(products(file, repeats), headers, "github", floatfmt=".2f"), end="\n\n")
    headers = ["Model", "Rows", "PICT", "Ratio", "Covered", "CPU ms"]
    print(tabulate(arrays(), headers, "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
