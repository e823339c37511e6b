"""Runs cases in a process that may die, and shrinks failures."""
