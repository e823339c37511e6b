"""Writes YAML to a scratch folder and reads it as datasets."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from valfw.datasets.algebra import nest
from valfw.datasets.library import Library
from valfw.errors import Location, SpecError
from valfw.syntax.document import load

quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def document(text):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.yaml")
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(path)


def dataset(*texts):
    """One dataset, or those of nested groups, outermost first."""
    return nest([Library([]).parse(document(text), Location("data.yaml")) for text in texts])


def rows(*texts, seed=0):
    return list(dataset(*texts).rows(seed))


def refusal(action, *arguments):
    """The message of the error that the action raises, as `line:column: cause`."""
    with pytest.raises(SpecError) as caught:
        action(*arguments)
    _, line, column = caught.value.location
    return f"{line}:{column}: {caught.value.cause}"
