"""Reading and writing reports."""

import codecs
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from valfw.errors import SpecError, UsageError
from valfw.report.model import FORMAT, Report


def write_report(report: Report, path: str | Path) -> None:
    """Write strict JSON, atomically."""
    document = {"format": report.format} | msgspec.to_builtins(report)
    for rare in ("errors", "unchecked"):
        if not document[rare]:
            del document[rare]
    for case in document["cases"]:
        # Scripts index these two without asking first.
        case.setdefault("check", None)
        case.setdefault("message", "")
    try:
        data = msgspec.json.encode(document)
    except UnicodeEncodeError:
        data = msgspec.json.encode(_without_surrogates(document))
    _write(data + b"\n", Path(path))


def write_text(text: str, path: str | Path) -> None:
    """Write UTF-8, atomically."""
    _write(text.encode(errors="replace"), Path(path))


def read_report(path: str | Path) -> Report:
    try:
        document = msgspec.json.decode(Path(path).read_bytes().removeprefix(codecs.BOM_UTF8))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SpecError(None, f"{path}: not valid JSON: {error}") from None
    if isinstance(document, dict):
        # Before the shape, which another format is free to change.
        found = document.get("format")
        if isinstance(found, int) and found != FORMAT:
            advice = "; upgrade valfw" if found > FORMAT else ""
            cause = f"the report has format {found}, and this valfw reads format {FORMAT}{advice}"
            raise SpecError(None, f"{path}: {cause}")
        if isinstance(document.get("cases"), list):
            document["cases"] = [_without_nulls(case) for case in document["cases"]]
    try:
        return msgspec.convert(document, Report)
    except msgspec.ValidationError as error:
        raise SpecError(None, f"{path}: not a valfw report: {error}") from None


def is_stream(path: Path) -> bool:
    """A pipe or /dev/stdout must be written to, once, and never replaced."""
    return path.exists() and not path.is_file()


def _write(data: bytes, path: Path) -> None:
    try:
        if is_stream(path):
            path.write_bytes(data)
        else:
            _replace(data, Path(os.path.realpath(path)))
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def _replace(data: bytes, path: Path) -> None:
    if not path.parent.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
    # Not `tempfile`, whose files only their owner can read.
    draft = path.with_name(f".valfw-{os.urandom(6).hex()}.tmp")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def _without_nulls(case: object) -> object:
    if not isinstance(case, dict):
        return case
    return {key: value for key, value in case.items() if value is not None}


def _without_surrogates(value: Any) -> Any:
    """File names that are not UTF-8 reach ids and messages as lone surrogates."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, dict):
        return {_without_surrogates(k): _without_surrogates(v) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_without_surrogates(item) for item in value]
    return value
