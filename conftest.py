"""The plugin loads itself through its entry point; this file only marks the project's root.

pytest puts the folder of a root conftest.py on `sys.path`, so tests can import `benchmarks`.
"""
