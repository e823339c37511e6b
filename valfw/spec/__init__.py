"""YAML to datasets, suites and cases. Nothing here imports NumPy."""
