"""Runs cases through a worker, and shrinks failures. It runs in the parent process."""
