"""A package that ships an operator and two backends for valfw."""
