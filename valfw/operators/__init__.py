"""Operators: how one is defined, and the built-in ones. They run in the worker."""
