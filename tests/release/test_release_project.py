"""A project that was written for the release lists the same cases, with the same results."""

import json
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def _released_project(project):
    shutil.copytree(HERE / "project", project.path, dirs_exist_ok=True)


def sections(name):
    """The indented lines of a stored file, by the line above them."""
    found = {}
    for line in (HERE / name).read_text().splitlines():
        if line.startswith(" "):
            found[next(reversed(found))].append(line.strip())
        else:
            found[line] = []
    return found


def released_statuses():
    statuses = {}
    for test, lines in sections("ids.txt").items():
        for line in lines:
            case, _, status = line.partition(" ")
            statuses[f"{test}[{case}]"] = status or "passed"
    return statuses


def by_test(ids):
    found = defaultdict(list)
    for case_id in ids:
        found[case_id.partition("[")[0]].append(case_id)
    return found


def test_the_released_ids_come_first_and_in_order(project):
    done = project.shell("valfw list --mode all")
    assert done.returncode == 0, done.text
    # The release lists one case of Retype::Varied twice, which a later version need not do.
    listed = by_test(dict.fromkeys(done.stdout.splitlines()))
    for test, ids in by_test(released_statuses()).items():
        assert listed[test][: len(ids)] == ids, test


def test_each_released_case_ends_as_it_did(project):
    done = project.report("valfw run --mode all --no-shrink")
    now = {case["id"]: case["status"] for case in done.cases}
    changed = {i: (was, now.get(i)) for i, was in released_statuses().items() if now.get(i) != was}
    assert changed == {}, done.text
    # The release gave 0, although the backend `unported` skips every case.
    assert done.returncode == 5, done.text
    unchecked = [line for line in done.stdout.splitlines() if line.startswith("not checked")]
    assert all(" on unported: " in line for line in unchecked)


def test_lint_finds_no_mistake(project):
    done = project.valfw("lint")
    assert done.returncode == 0, done.text


def test_modes_and_tags_are_markers(project):
    markers = "ours and (slow or precommit and not nightly)"
    done = project.shell(f"pytest suites/keys.yaml --collect-only -q -m '{markers}'")
    tests = by_test(line for line in done.stdout.splitlines() if "::" in line)
    assert set(tests) == {"suites/keys.yaml::Modes::Precommit", "suites/keys.yaml::Tagged"}


def test_datasets_give_the_released_rows(project):
    for arguments, lines in sections("rows.txt").items():
        done = project.shell(f"valfw rows --json {arguments}")
        assert done.returncode == 0, done.text
        rows = [json.loads(line) for line in done.stdout.splitlines()]
        assert rows == [json.loads(line) for line in lines], arguments


def test_a_dataset_may_be_utf_16(project):
    (project.path / "datasets/wide.yaml").write_text("sizes: {n: [1, 2]}\n", encoding="utf-16")
    assert project.valfw("rows", "wide.sizes", "--count").stdout.strip() == "2"


def test_ordinary_pytest_tests_read_datasets(project):
    done = project.shell("pytest -v row_checks.py")
    assert done.returncode == 0, done.text
    assert "::test_tiles[a.shape:1x65-b.shape:65x33-k:65-m:1-n:33] PASSED" in done.stdout
