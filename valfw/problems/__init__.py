"""`valfw check`: solutions to a problem in the format of KernelBench."""
