import codecs
import math
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from dataset_files import document, quick, refusal
from hypothesis import given
from hypothesis import strategies as st

from valfw.errors import Location, SpecError
from valfw.syntax.document import load, plain

CLEAN = "café:\n  m: [1, 2]\n  note: naïve\n"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-6", 1e-6),
        ("1E3", 1000.0),
        ("-.5", -0.5),
        ("2.", 2.0),
        ("+3", 3),
        ("1_000", 1000),
        ("010", 10),
        ("0x1F", 31),
        ("-.inf", -math.inf),
        (".nan", math.nan),
        ("TRUE", True),
        ("false", False),
        ("null", None),
        ("", None),
        ("'1'", "1"),
        ("!!str 1", "1"),
        ("!!float 1", 1.0),
        *((word, word) for word in ("on", "no", "y", "n", "2024-01-02", "1:30", "1_", "=", "٣")),
    ],
)
def test_scalars(text, value):
    assert repr(document(f"x: {text}")["x"]) == repr(value)


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        codecs.BOM_UTF16_LE + CLEAN.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.rstrip(),
        f"%YAML 1.1\n---\n{CLEAN}...\n",
        f"---\n{CLEAN}---\n",
        '{"café": {"m": [1, 2], "note": "naïve"}}',
    ],
)
def test_as_people_save_it(data):
    assert document(data) == {"café": {"m": [1, 2], "note": "naïve"}}


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n"])
def test_an_empty_file_is_none(text):
    assert document(text) is None


def test_anchors_and_merge_keys():
    loaded = document("a: &a {x: 1, y: 2}\nb: &b {y: 3, z: 4}\nc: {x: 0, <<: [*a, *b], z: 5}")
    assert loaded["c"] == {"x": 0, "y": 2, "z": 5}
    assert loaded["c"].at("y").line == 1


def test_places(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my data.yaml").write_text("a:\n  b: [1, 22]\n")
    inner = load(tmp_path / "my data.yaml")["a"]
    assert inner.key_at("b") == Location("my data.yaml", 2, 3)
    assert inner.at("b") == inner["b"].location == Location("my data.yaml", 2, 6)
    assert inner["b"].at(1) == Location("my data.yaml", 2, 10)
    assert (type(plain(inner)), type(plain(inner)["b"])) == (dict, list)


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("a: 1\nb: 2\na: 3", "3:1", "repeated key 'a', first on line 1"),
        ("1: a", "1:1", "a key must be text, got 1; put it in quotes"),
        ("[a]: b", "1:1", "a key must be text"),
        ("a: !!python/name:len ''", "1:4", "unknown tag '!!python/name:len'"),
        ("a: !include b.yaml", "1:4", "unknown tag '!include'"),
        ("a: !!int x", "1:4", "'x' does not fit its tag '!!int'"),
        ("a: 1\n---\nb: 2", "2:1", "a second document"),
        ("a:\n\tb: 1", "2:1", "this line has a tab"),
        ("a: 1\nb:\xa02\nc: 3", "3:1", "no-break space"),
        ("a: [1, 2\nb: 3", "2:2", "that starts on line 1"),
        ("let: {s: [m] + [1]}", "1:14", "needs quotes"),
        ("```yaml\na: 1\n```", "1:1", "a Markdown fence"),
        ("a: &a [*a]", "1:8", "*a is recursive"),
        ("a: *b", "1:4", "no anchor &b"),
        ("a: {<<: 3}", "1:9", "'<<' merges mappings, got 3"),
        (b"a: 1\nb: caf\xe9 noir", "2:1", "save it as UTF-8"),
        (f"a: {'9' * 5000}", "1:4", "past the limit"),
    ],
)
def test_mistakes(text, place, cause):
    message = refusal(document, text)
    assert message.startswith(f"{place}: ")
    assert cause in message


@pytest.mark.parametrize("name", ["absent.yaml", "."])
def test_an_unreadable_file(tmp_path, name):
    assert "cannot read the file" in refusal(load, Path(tmp_path, name))


# PyYAML quotes by the rules of YAML 1.1, so text here is what neither version takes for a number.
_words = st.text("abé :#-'\"\n[]{},&*", max_size=6)
_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | _words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_words, inner, max_size=3),
    max_leaves=8,
)


@quick
@given(_values, st.booleans())
def test_reads_what_pyyaml_writes(value, flow):
    assert document(yaml.safe_dump(value, default_flow_style=flow)) == value


_pieces = [*"[]{},\n\t'\"|>?#%\x00", ": ", "- ", "  ", "a", "1", "&a ", "*a", "<<", "!!", "---"]


@quick
@given(st.binary(max_size=30) | st.lists(st.sampled_from(_pieces), max_size=16).map("".join))
def test_any_bytes_load_or_are_refused(data):
    with suppress(SpecError):
        assert isinstance(document(data), dict | list | str | int | float | None)
