"""The kernels that the benchmarks give to valfw: faulty ones, their fixes, and correct ones."""
