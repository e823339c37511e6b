"""Ordinary pytest tests over the project's datasets."""

import valfw


@valfw.parametrize("gemm.tiles")
def test_tiles(row):
    assert row["a.shape"] == [row["m"], row["k"]]


def test_rows_are_a_lazy_sequence():
    rows = valfw.rows("gemm.tiles")
    assert len(rows) == rows.count == len(list(rows)) == 15
    assert rows[-1] == {"m": 17, "n": 33, "k": 1, "a.shape": [17, 1], "b.shape": [1, 33]}
    assert valfw.rows("language.vast").count == 10**24


def test_the_seed_chooses_the_sample():
    assert list(valfw.rows("gemm.spread")) == list(valfw.rows("gemm.spread", 0))
    assert list(valfw.rows("gemm.spread")) != list(valfw.rows("gemm.spread", seed=7))
