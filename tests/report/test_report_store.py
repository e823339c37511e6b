import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from made_up_reports import SAMPLE, record, report

from valfw.errors import SpecError, UsageError
from valfw.report.store import read_report, write_report, write_text


def test_a_format_1_report_opens_whole(tmp_path):
    write_report(read_report(SAMPLE), tmp_path / "again.json")
    stored, again = (json.loads(path.read_text()) for path in (SAMPLE, tmp_path / "again.json"))
    assert again == stored | {"started": ""}


def test_a_minimal_report_with_nulls_and_a_bom_opens(tmp_path):
    case = {"id": "a", "operator": "exp", "backend": "b", "fixture": "run", "params": {"x": None}}
    case |= {"status": "passed", "check": None, "message": None, "repro": None, "shrunk": None}
    document = {"format": 1, "seed": 0, "environment": {}, "cases": [case], "added_later": 1}
    (tmp_path / "r.json").write_text(json.dumps(document), encoding="utf-8-sig")
    assert read_report(tmp_path / "r.json") == report(
        record(id="a", backend="b", params={"x": None})
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not valid JSON"),
        (b'{"format": 1, "seed', "not valid JSON"),
        (b'{"format": NaN}', "not valid JSON"),
        (b'{"mode": "\xff"}', "not valid JSON"),
        (b"[]", "not a valfw report"),
        (b'{"format": 2}', "format 2.*upgrade"),
        (b'{"format": 1, "seed": 0, "environment": {}}', "missing required field `cases`"),
        (b'{"format": 1, "seed": 0, "environment": {}, "cases": [3]}', r"cases\[0\]"),
    ],
)
def test_a_bad_report_is_named_with_the_cause(tmp_path, data, cause):
    (tmp_path / "bad.json").write_bytes(data)
    with pytest.raises(SpecError, match=rf"bad\.json: .*{cause}"):
        read_report(tmp_path / "bad.json")


def test_the_file_is_strict_json_whatever_it_holds(tmp_path):
    path = tmp_path / "new" / "folder" / "r.json"
    write_report(report(record(used=float("inf"), message="caf\udce9")), path)
    (case,) = json.loads(path.read_text(), parse_constant=pytest.fail)["cases"]
    assert (case["used"], case["message"], case["check"]) == (None, "caf?", None)


def test_permissions_are_those_of_any_new_file(tmp_path):
    write_text("a", tmp_path / "ours")
    (tmp_path / "plain").touch()
    assert (tmp_path / "ours").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def fill_the_disk(path, data):
        path.write_text("ne")
        raise OSError(28, "No space left on device")

    write_text("old", tmp_path / "r")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(UsageError, match="No space left"):
        write_text("new", tmp_path / "r")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("r", "old")]


@pytest.mark.parametrize("name", [".", "file/r.json"])
def test_an_unwritable_path_is_bad_usage(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="cannot write"):
        write_report(report(), tmp_path / name)


def test_links_and_pipes_are_written_through(tmp_path):
    (tmp_path / "link").symlink_to("target")
    write_text("a", tmp_path / "link")
    assert (tmp_path / "target").read_text() == "a"
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_text("b", tmp_path / "pipe")
    assert os.read(reader, 8) == b"b"
    os.close(reader)


def test_what_every_run_imports_is_light():
    code = "import sys, valfw.report.store, valfw.report.terminal; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pytest", "jinja2", "yaml", "tabulate"} & set(loaded)
