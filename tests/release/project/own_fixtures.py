"""The project's fixtures."""

import numpy as np

import valfw


@valfw.fixture("shift_invariance", columns=["shift"])
def shift_invariance(case):
    [x] = case.inputs
    shifted = case.run(x + x.dtype.type(case.row["shift"]))
    assert np.allclose(shifted, case.run())
    assert np.allclose(shifted, case.reference())
    assert np.allclose(shifted.sum(case.attributes["axis"]), 1)


@valfw.fixture("negated_peak")
def negated_peak(case):
    [x] = case.inputs
    results, expected = case.run(-x), case.reference(-x)
    assert [a.dtype for a in results] == [x.dtype, np.int64, np.uint8]
    assert expected[0].dtype == np.float64
    return all(np.array_equal(a, b) for a, b in zip(results, expected, strict=True))


@valfw.fixture("inputs", columns=["shapes", "types", "first"])
def inputs(case):
    """A row means the tensors that it meant: no kernel would notice if it did not."""
    assert [list(a.shape) for a in case.inputs] == case.row["shapes"]
    if "types" in case.row:
        assert [a.dtype.name for a in case.inputs] == case.row["types"]
    if "first" in case.row:
        assert case.inputs[0].ravel().tolist() == case.row["first"]
