"""How grave a failure is, and what would pass, in each form of the report."""

import json
import re

import numpy as np
import pytest
from made_up_reports import record, report

from valfw.report.groups import group_failures
from valfw.report.html import render_html
from valfw.report.markdown import render_markdown
from valfw.report.terminal import failure_text, failure_title, summary_lines

FAST, TF32 = {"precision": "fast"}, {"matmul_inputs": "tf32"}


def terminal(made):
    groups = group_failures(made.cases)
    failures = [f"{failure_title(group)}\n{failure_text(group)}" for group in groups]
    return "\n".join([*failures, *summary_lines(made)])


def markdown(made):
    return render_markdown(made, group_failures(made.cases))


def page(made):
    return render_html(made, group_failures(made.cases)).replace("&#34;", '"')


every_form = pytest.mark.parametrize("render", [terminal, markdown, page])


def mixed():
    return report(
        record("failed", severity="special", message="at NaN"),
        record("failed", severity="imprecise", message="a little off"),
        record("failed", severity="wrong", message="far off"),
        record("failed", severity="imprecise", message="a little off"),
    )


def test_severities_never_share_a_group():
    groups = group_failures(mixed().cases)
    assert [[case.severity for case in group.records] for group in groups] == [
        ["wrong"],
        ["imprecise", "imprecise"],
        ["special"],
    ]


@every_form
def test_the_gravest_come_first_and_each_severity_is_counted(render):
    text = render(mixed())
    assert text.index("far off") < text.index("a little off") < text.index("at NaN")
    assert "failures by severity: 1 wrong, 2 imprecise, 1 special values only" in text


def test_a_title_names_a_lesser_severity():
    assert [failure_title(group) for group in group_failures(mixed().cases)] == [
        "exp on mine",
        "exp on mine, imprecise",
        "exp on mine, special values only",
    ]


def test_the_page_lists_the_gravest_cases_first():
    cases = json.loads(re.search(r'application/json">(.*)</script>', page(mixed()))[1])
    severities = [case["severity"] for case in cases]
    assert severities == ["wrong", "imprecise", "imprecise", "special values only"]


@every_form
def test_a_real_failure_says_what_would_pass(attempt, render):
    def flushing(x, out):
        out[...] = np.where(np.abs(x) < np.finfo(x.dtype).tiny, 0, np.sqrt(x))

    failed = attempt("sqrt", flushing, {"shape": [2], "fill": {"values": [1e-40, 1]}})
    passes = "special values only: this case passes if the kernel declares flush_to_zero=True"
    assert passes in render(report(failed))


@every_form
def test_a_group_names_each_declaration_that_its_cases_need(render):
    needed = [FAST, TF32, TF32]
    text = render(report(*(record("failed", severity="imprecise", declaration=d) for d in needed)))
    assert 'matmul_inputs="tf32" for 2 cases' in text
    assert 'precision="fast" for 1 case' in text


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({}, "passed"),
        ({"complete": False}, "incomplete"),
        ({"unchecked": ["other.yaml has no case"]}, "not checked"),
        ({"errors": ["the worker ended its process"]}, "error"),
    ],
)
def test_the_page_says_passed_only_if_the_run_did(fields, verdict):
    assert f"<title>valfw: {verdict}</title>" in page(report(record(), **fields))
