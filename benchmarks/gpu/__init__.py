"""The benchmarks that need an NVIDIA GPU."""
