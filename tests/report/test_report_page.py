"""The HTML page, in a real browser."""

import os
import shutil

import pytest
from made_up_reports import MARKUP, record, report
from playwright.sync_api import expect, sync_playwright

from valfw.model.failure import ErrorMap
from valfw.report.changes import compare
from valfw.report.groups import group_failures
from valfw.report.html import render_html

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def large_report():
    cases = []
    for n in range(49_999):
        fields = {
            "id": f"suites/s.yaml::Run[{n}]",
            "operator": f"op{n % 10}",
            "backend": "numba" if n < 25_000 else "opencl",
            "params": {"shape": [n], "dtype": "f16" if n % 20 < 10 else "f32"},
        }
        if n % 20 == 3 and n < 25_000:
            fields |= {"severity": "wrong", "error_map": ErrorMap([2, 3], ["009", "009"])}
            cases.append(record("failed", **fields))
        elif n == 10:
            cases.append(record(used=0.75, typical=1.25, **fields))
        else:
            cases.append(record(used=0.25, weak=n < 3, **fields))
    texts = dict.fromkeys(["id", "operator", "backend", "check", "message", "repro"], MARKUP)
    cases.append(record("failed", params={"note": MARKUP}, shrunk={"fill": MARKUP}, **texts))
    return report(*cases, environment={MARKUP: MARKUP}, unavailable={"torch": MARKUP})


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and "CI" not in os.environ:
        pytest.skip("chromium is not on PATH")
    assert chromium, "CI must have chromium on PATH"
    now = large_report()
    earlier = report(record("failed", id=now.cases[0].id), record(id="gone" + MARKUP))
    path = tmp_path_factory.mktemp("page") / "report.html"
    path.write_text(render_html(now, group_failures(now.cases), compare(earlier, now)), "utf-8")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=OFFLINE).new_page()
        events = []
        for kind in ("pageerror", "console", "request"):
            page.on(kind, lambda event: events.append(getattr(event, "url", event)))
        page.goto(path.as_uri())
        yield page
        assert events == [path.as_uri()], "the page logs nothing and loads nothing else"


@pytest.fixture
def page(opened):
    opened.click("#clear")
    return opened


def test_50000_cases_are_listed_a_page_at_a_time(page):
    expect(page.locator("#matches")).to_have_text("50,000 of 50,000")
    assert page.locator("*").count() < 2_000
    page.click("#next")
    expect(page.locator("#range")).to_have_text("51 to 100")


def test_filters_combine(page):
    page.select_option("[name=backend]", "numba")
    page.select_option("[name=operator]", "op3")
    expect(page.locator("#matches")).to_have_text("2,500 of 50,000")
    expect(page.locator("article:visible")).to_have_count(1)
    page.select_option("[name=status]", "passed")
    expect(page.locator("#matches")).to_have_text("1,250 of 50,000")
    expect(page.locator("article:visible")).to_have_count(0)
    page.fill("[name=text]", "F32 run[13]")
    expect(page.locator("#list .id")).to_have_text(["suites/s.yaml::Run[13]"])


def test_weak_and_fixed_cases_can_be_found(page):
    page.check("[name=weak]")
    expect(page.locator("#matches")).to_have_text("3 of 50,000")
    page.select_option("[name=status]", "fixed")
    expect(page.locator("#list .id")).to_have_text(["suites/s.yaml::Run[0]"])


def test_a_group_shows_what_sets_it_apart_and_where_the_errors_lie(page):
    card = page.locator("article").first
    expect(card).to_contain_text("only f16")
    pixels = card.locator("canvas").evaluate(
        "canvas => [...canvas.getContext('2d').getImageData(0, 0, 3, 2).data]"
    )
    assert pixels[3::4] == [0, 0, 255, 0, 0, 255]
    card.locator("button").click()
    expect(page.locator("#matches")).to_contain_text("1,250 of 50,000")


def test_a_gauge_leads_to_the_case_nearest_its_bound(page):
    page.locator(".gauge", has_text="75%").click()
    expect(page.locator("#list .id")).to_have_text(["suites/s.yaml::Run[10]"])


def test_a_passing_case_says_what_its_figures_mean(page):
    expect(page.locator("#usage h2")).to_contain_text("Share of the worst-case bound used")
    page.fill("[name=text]", "run[10]")
    page.click("#list summary")
    expect(page.locator("#list summary")).to_contain_text("75% of the worst-case bound")
    expect(page.locator("#list dl")).to_contain_text("beyond the last rounding")
    expect(page.locator("#list dl")).to_contain_text("1.25 times the typical error")


def test_a_failure_shows_its_severity(page):
    expect(page.locator("article h3").first).to_contain_text("wrong")
    expect(page.locator("#list summary").first).to_contain_text("values · wrong")


def test_markup_stays_text(page):
    page.locator("#summary tr", has_text="onerror").locator("button").click()
    page.click("#list summary")
    expect(page.locator("#list dt:text-is('note') + dd")).to_have_text(MARKUP)
    expect(page.locator("article:visible dt:text-is('note') + dd")).to_have_text(MARKUP)
    for section in ("#changes", "#remarks", "#environment"):
        expect(page.locator(section)).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    assert page.title() == "valfw: failed"
