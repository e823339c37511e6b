"""Calls a user's own check or fixture, and refuses one that could not fail."""

import ast
import inspect
import sys
import textwrap
import traceback
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from valfw.errors import BadRow, ValfwError, raised, text_of


def objection(
    what: str,
    code: Callable[..., Any],
    call: Callable[[], Any],
    rejections: tuple[type[Exception], ...] = (AssertionError,),
) -> str | None:
    """Why `code`, which `call` runs, rejects a result; or None if it accepts. Raises BadRow."""
    try:
        verdict = call()
    except ValfwError:
        raise
    except rejections as error:
        return _assertion_text(error)
    except Exception as error:
        raise BadRow(f"{what} failed: {raised(error)}") from error
    if verdict is None:
        if sys.flags.optimize and _has_assert(code):
            raise BadRow(f"{what} cannot fail: python -O or PYTHONOPTIMIZE removes its asserts")
        return None
    truths = np.asarray(verdict) if isinstance(verdict, list | tuple) else verdict
    if not isinstance(truths, bool) and not str(getattr(truths, "dtype", "")).endswith("bool"):
        raise BadRow(f"{what} must return True, False or None, not {verdict!r:.60}")
    return None if np.asarray(truths).all() else "it returned False"


def _assertion_text(error: Exception) -> str:
    """Its message, or for a bare `assert` the line itself."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return "\n  ".join(text_of(error).strip().splitlines()) or f"{frame.line} (line {frame.lineno})"


@cache
def _has_assert(code: Callable[..., Any]) -> bool:
    """Anywhere in its module, since it may call a helper. Without the source, assume so."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(inspect.getmodule(code) or code)))
    except (OSError, TypeError, SyntaxError):
        return True
    return any(isinstance(node, ast.Assert) for node in ast.walk(tree))
