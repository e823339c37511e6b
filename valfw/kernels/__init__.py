"""The built-in backends, a folder each. They run in the worker, and use no reference."""
