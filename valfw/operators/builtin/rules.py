"""The conditions that several operators share."""

AXIS = "-x.ndim <= axis < x.ndim"
AXES = [
    "len(axes) > 0",
    "all(-x.ndim <= axis < x.ndim for axis in axes)",
    "distinct([axis % x.ndim for axis in axes])",
]
