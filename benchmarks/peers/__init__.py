"""The tests that people write without valfw, which the benchmarks measure it against."""
