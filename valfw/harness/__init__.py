"""One guarded call of a kernel, and the data for it. It runs in the worker."""
