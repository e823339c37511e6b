"""Reports that the release wrote are read whole."""

import json
import re
import shutil
from pathlib import Path

import pytest

REPORTS = Path(__file__).parent / "reports"
COUNTS = ["5 passed", "3 failed", "1 skipped", "2 xfailed"]
SHRUNK = "suite.yaml::Strided[mine-shape:4x19-memory:stepped]"


@pytest.fixture(autouse=True)
def _stored_reports(project):
    shutil.copytree(REPORTS / "project", project.path, dirs_exist_ok=True)
    for path in REPORTS.glob("*.json"):
        shutil.copy(path, project.path)


def read(project, name):
    """The report, with its cases by id, since a merge may order them anew."""
    report = json.loads((project.path / name).read_text(encoding="utf-8"))
    cases = {case["id"]: case for case in report["cases"]}
    assert len(cases) == len(report["cases"])
    return report | {"cases": cases}


def write(project, name, report):
    project.write(name, json.dumps(report | {"cases": list(report["cases"].values())}))


def lost(old, new, path=""):
    """The places where `new` lacks or changes something of `old`. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [p for key in old for p in lost(old[key], new.get(key, ...), f"{path}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [p for i in range(len(old)) for p in lost(old[i], new[i], f"{path}/{i}")]
    return [] if old == new else [path]


@pytest.mark.parametrize("files", ["run.json", "shard-1.json shard-2.json"])
def test_every_output_holds_the_whole_run(project, files):
    done = project.shell(f"valfw report {files} --html page.html --markdown page.md")
    assert done.returncode == 1, done.text
    markdown = (project.path / "page.md").read_text(encoding="utf-8")
    page = (project.path / "page.html").read_text(encoding="utf-8")
    cases = read(project, "run.json")["cases"]
    for text in (done.stdout, markdown):
        assert [count for count in COUNTS if not re.search(rf"\b{count}", text)] == []
        # These texts come from the file, so a later wording does not change them.
        assert cases[SHRUNK]["message"].splitlines()[0] in text
        assert cases[SHRUNK]["needs"][0] in text
        assert cases[SHRUNK]["repro"] in text
    assert [case_id for case_id in cases if case_id not in page] == []
    assert "The f16 path is a stub." in page


def test_writing_it_again_loses_no_field(project):
    assert project.shell("valfw report run.json --json again.json").returncode == 1
    assert lost(read(project, "run.json"), read(project, "again.json")) == []


def test_the_fields_of_an_interrupted_run_are_kept_too(project):
    report = read(project, "run.json") | {"complete": False, "unavailable": {"opencl": "no device"}}
    write(project, "stopped.json", report)
    assert project.shell("valfw report stopped.json --json again.json").returncode == 1
    assert lost(report, read(project, "again.json")) == []


def test_merging_the_shards_loses_no_field(project):
    assert project.shell("valfw report shard-?.json --json merged.json").returncode == 1
    first, second = read(project, "shard-1.json"), read(project, "shard-2.json")
    # Each shard shrank a failure of its own, so their cases hold more than those of run.json.
    whole = read(project, "run.json") | {"cases": first["cases"] | second["cases"]}
    assert lost(whole, read(project, "merged.json")) == []


def test_one_shard_alone_needs_partial(project):
    assert project.shell("valfw report shard-1.json").returncode == 2
    assert project.shell("valfw report shard-1.json --partial --json part.json").returncode == 1
    part = read(project, "part.json")
    assert part["complete"] is False
    assert lost(read(project, "shard-1.json")["cases"], part["cases"]) == []


@pytest.mark.parametrize(
    ("statuses", "code"), [({"passed", "xfailed", "skipped"}, 0), ({"skipped"}, 5)]
)
def test_the_exit_code_follows_the_stored_statuses(project, statuses, code):
    report = read(project, "run.json")
    cases = {i: case for i, case in report["cases"].items() if case["status"] in statuses}
    write(project, "some.json", report | {"cases": cases})
    assert project.shell("valfw report some.json").returncode == code


def test_it_is_a_baseline_for_a_run_of_today(project):
    project.shell("valfw run --seed 7 --no-shrink -k 'not Weak' --report-json today.json")
    stored, today = read(project, "run.json")["cases"], read(project, "today.json")["cases"]
    [vanished] = stored.keys() - today.keys()
    del stored[vanished]
    # Scripts that read a report index these fields.
    fields = ("operator", "backend", "fixture", "params", "status", "check")
    assert lost({i: {f: case[f] for f in fields} for i, case in stored.items()}, today) == []

    done = project.shell("valfw report today.json --baseline run.json")
    assert done.returncode == 1, done.text
    assert vanished in done.stdout


def test_a_stored_rerun_command_still_runs_its_case(project):
    done = project.report(read(project, "run.json")["cases"][SHRUNK]["repro"] + " --no-shrink")
    assert done.returncode == 1, done.text
    assert [(case["id"], case["check"]) for case in done.cases] == [(SHRUNK, "values")]
