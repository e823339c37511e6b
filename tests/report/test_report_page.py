"""The HTML page, in a real browser."""

import itertools
import os
import re
import shutil
from pathlib import Path

import pytest
from made_up_reports import MARKUP, record, report, timed
from playwright.sync_api import expect, sync_playwright

from valfw.model.case import Timing
from valfw.model.failure import ErrorMap
from valfw.report.changes import compare
from valfw.report.groups import group_failures
from valfw.report.html import render_html
from valfw.report.store import read_report

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
RELEASED = Path(__file__).parents[1] / "release/reports/run.json"
DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 360, "height": 640}
LONG_ID = "generated/softmax.grad.yaml::Values[numba-shape:3x5x67-grad_out.memory:transposed]"
ROWS = {
    "small": {"shape": [7, 1]},
    "long": {"shape": [65537, 1], "dtype": "bf16"},
    "wide": {"shape": [7, 13], "dtype": "f32", "memory": "padded", "note": "Not 7x1."},
    "strided": {"x.shape": [7, 1], "x.memory": "padded", "stride": [1, 2], "eps": 1e-5},
    "absent": {"memory": "padded", "x.present": False, "x.dtype": "i32"},
}


def mixed_report():
    """1,000 cases. Only `op7` on numba fails, and only in f16; so does a kernel full of markup."""
    cases = []
    for n in range(963):
        name = f"suites/s.yaml::Run[{n}]" if n != 7 else LONG_ID
        fields = {
            "id": name,
            "operator": f"op{n % 20}",
            "backend": "numba" if n < 480 else "opencl",
            "params": {"shape": [n], "dtype": "f16"} if n % 40 < 20 else {"shape": [n]},
            "repro": f"valfw run '{name}' --backend kernels.py --seed 0",
        }
        if n % 40 == 7 and n < 480:
            fields |= {"severity": "wrong", "error_map": ErrorMap([2, 3], ["009", "009"])}
            cases.append(record("failed", **fields))
        elif n == 10:
            cases.append(record(used=0.75, typical=1.25, **fields))
        else:
            cases.append(record(used=0.5 if n == 505 else 0.25, weak=n < 3, **fields))
    cases += [record(id=name, operator="rows", params=row) for name, row in ROWS.items()]
    for backend, dtype, power in itertools.product(
        ["numba", "opencl"], ["f16", "f32"], range(3, 10)
    ):
        seconds = 10.0 ** (power - 9) if backend == "numba" else 1e-4
        name = f"suites/exp.yaml::Timed[{len(cases)}]"
        cases.append(timed(seconds, 10**power, id=name, backend=backend, params={"dtype": dtype}))
    cases.append(timed(1e-6, 0, id="suites/exp.yaml::Timed[empty]", backend="numba"))
    cases.append(timed(1e-6, 8, id="t" + MARKUP, operator=MARKUP, backend=MARKUP))
    cases.append(record(id="r" + MARKUP, operator=MARKUP, used=0.1, params={MARKUP: MARKUP}))
    texts = dict.fromkeys(["id", "operator", "backend", "check", "message", "repro"], MARKUP)
    cases.append(record("failed", params={"note": MARKUP}, shrunk={"fill": MARKUP}, **texts))
    return report(
        *cases,
        started="2026-03-04T05:06:07+00:00",
        environment={MARKUP: MARKUP},
        unavailable={"torch": MARKUP},
        not_offered={"op7": {"numba": 5}},
    )


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and "CI" not in os.environ:
        pytest.skip("chromium is not on PATH")
    assert chromium, "CI must have chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture(scope="module")
def mixed_html():
    now = mixed_report()
    earlier = report(
        record("failed", id=now.cases[0].id),
        record(id="gone" + MARKUP),
        started="2026-03-03T01:30:00+02:00",
    )
    return render_html(now, group_failures(now.cases), compare(earlier, now))


@pytest.fixture
def show(tab, tmp_path):
    """Opens a page, which must log nothing and load nothing else."""
    path = tmp_path / "report.html"
    events = []

    def note(event):
        events.append(getattr(event, "url", str(event)).partition("#")[0])

    def opened(html):
        path.write_text(html, "utf-8")
        tab.set_viewport_size(DESKTOP)
        tab.goto(path.as_uri())
        return tab

    for kind in ("pageerror", "console", "request"):
        tab.on(kind, note)
    yield opened
    for kind in ("pageerror", "console", "request"):
        tab.remove_listener(kind, note)
    assert set(events) == {path.as_uri()}


@pytest.fixture
def page(show, mixed_html):
    return show(mixed_html)


def html_of(made, earlier=None):
    return render_html(made, group_failures(made.cases), earlier and compare(earlier, made))


def visit(page, address):
    """Loads it afresh, as a link from elsewhere does."""
    page.goto(f"{page.url.partition('#')[0]}#{address}")
    page.reload()


def listed(page):
    return page.locator("#list summary .id")


def matches(page):
    return page.locator("#matches")


def top(locator):
    return locator.bounding_box()["y"]


# The address


def test_filters_combine(page):
    page.select_option("[name=backend]", "numba")
    page.select_option("[name=operator]", "op7")
    expect(matches(page)).to_have_text("24 of 1,000")
    expect(page.locator("article:visible")).to_have_count(1)
    page.select_option("[name=status]", "passed")
    expect(matches(page)).to_have_text("12 of 1,000")
    expect(page.locator("article:visible")).to_have_count(0)
    page.fill("[name=search]", "F32 run[27]")
    expect(listed(page)).to_have_text(["suites/s.yaml::Run[27]"])
    page.click("#clear")
    expect(matches(page)).to_have_text("1,000 of 1,000")


def test_weak_and_fixed_cases_can_be_found(page):
    page.check("[name=weak]")
    expect(matches(page)).to_have_text("3 of 1,000")
    page.select_option("[name=status]", "fixed")
    expect(listed(page)).to_have_text(["suites/s.yaml::Run[0]"])


def test_a_reload_and_a_link_keep_the_view(page):
    page.select_option("[name=backend]", "numba")
    page.fill("[name=search]", "dtype=f16 run")
    page.select_option("#order", "share")
    page.click("#head >> text=Next")
    address, ids = page.url, listed(page).all_text_contents()
    assert address.endswith("#backend=numba&search=dtype%3Df16+run&page=2&order=share")
    page.reload()
    expect(listed(page)).to_have_text(ids)
    page.goto("about:blank")
    page.goto(address)
    expect(listed(page)).to_have_text(ids)
    expect(page.locator("[name=backend]")).to_have_value("numba")
    expect(page.locator("[name=search]")).to_have_value("dtype=f16 run")


def test_back_undoes_one_filter_in_both_the_bar_and_the_list(page):
    page.select_option("[name=operator]", "op7")
    page.locator("[name=search]").press_sequentially("f16")
    expect(matches(page)).to_have_text("24 of 1,000")
    page.go_back()
    expect(page.locator("[name=search]")).to_have_value("")
    expect(matches(page)).to_have_text("48 of 1,000")
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("[name=operator]")).to_have_value("op7")
    expect(matches(page)).to_have_text("48 of 1,000")
    page.go_back()
    expect(page.locator("[name=operator]")).to_have_value("")
    expect(matches(page)).to_have_text("1,000 of 1,000")


def test_an_address_for_another_report_shows_why_nothing_matches(page):
    visit(page, "operator=gone&group=99&page=x&sort=%zz&order=constructor")
    expect(matches(page)).to_have_text("0 of 1,000")
    expect(page.locator("[name=operator]")).to_have_value("gone")
    expect(page.locator(".chip")).to_have_text("there is no group 99")
    visit(page, "page=999")
    expect(page.locator("#head .range")).to_have_text("951 to 1,000")


# Columns


def test_columns_are_exact_and_have_their_defaults(page):
    page.select_option("[name=operator]", "rows")
    for search, ids in {
        "7x1": ["small", "strided"],
        "shape=7x1": ["small"],
        "shape:7x1": ["small"],
        "37x1": [],
        '"7x1"': ["small", "long", "wide", "strided"],
        "f32": ["small", "wide", "strided"],
        "dtype=F32": ["small", "wide", "strided"],
        "f16": [],
        "padded": ["wide", "strided", "absent"],
        "x.memory=padded": ["wide", "strided"],
        "out.memory=padded": [],
        "memory=contiguous": ["small", "long"],
        "stride=[1, 2] eps=0.00001": ["strided"],
        "stride=1": [],
    }.items():
        page.fill("[name=search]", search)
        assert listed(page).all_text_contents() == ids, search


def test_a_part_of_an_id_finds_its_case(page):
    page.fill("[name=search]", "shape:3x5x67-grad_out.memory:transposed")
    expect(listed(page)).to_have_text([LONG_ID])


def test_a_real_case_has_the_defaults_of_its_operator(show, attempt):
    def zeros(x, indices, out, *, axis):
        out[...] = 0

    gather = attempt("gather", zeros, {"x.shape": [4, 3], "indices.shape": [2], "fill": "ties"})
    page = show(html_of(report(gather)))
    for search, found in {
        "axis=0 shape=4x3 dtype=f32 x.fill=ties": 1,
        "indices.dtype=i32 indices.fill=uniform out.memory=contiguous": 1,
        "indices.dtype=f32": 0,
        "indices.fill=ties": 0,
        "layout=NCHW": 0,
    }.items():
        page.fill("[name=search]", search)
        assert listed(page).count() == found, search


def test_the_bar_says_how_it_read_each_word(page):
    page.fill("[name=search]", "dtype=f16 7x1 wrong dtpye=f32")
    expect(page.locator(".chip")).to_have_text(
        ["dtype = f16", "any column = 7x1", "contains “wrong”", "no case has the column dtpye"]
    )
    page.locator(".chip", has_text="7x1").click()
    expect(page.locator("[name=search]")).to_have_value("dtype=f16 wrong dtpye=f32")


def test_a_column_is_chosen_from_the_menu_or_from_a_case(page):
    page.select_option("[name=column]", label="dtype=f16")
    page.select_option("[name=column]", label="dtype=bf16")
    expect(listed(page)).to_have_text(["long"])
    visit(page, "case=small")
    page.click("#list dt:text-is('by default') + dd >> text=dtype=f32")
    expect(page.locator("[name=search]")).to_have_value("dtype=f32")
    expect(matches(page)).to_have_text("501 of 1,000")


def test_a_report_of_the_first_release_opens_with_its_defaults(show):
    released = read_report(RELEASED)
    page = show(html_of(released, released))
    expect(page.locator("#run")).to_contain_text("date not recorded")
    page.fill("[name=search]", "f32")
    in_f32 = [case.id for case in released.cases if case.params.get("dtype", "f32") == "f32"]
    assert any("dtype" not in name for name in in_f32)
    assert sorted(listed(page).all_text_contents()) == sorted(in_f32)


# Sections


def test_a_group_shows_what_sets_it_apart_and_where_the_errors_lie(page):
    card = page.locator("article").first
    expect(card.locator("h3")).to_contain_text("only f16")
    expect(card.locator("h3")).to_contain_text("wrong")
    expect(page.locator("#list summary").first).to_contain_text("values · wrong")
    pixels = card.locator("canvas").evaluate(
        "canvas => [...canvas.getContext('2d').getImageData(0, 0, 3, 2).data]"
    )
    assert pixels[3::4] == [0, 0, 255, 0, 0, 255]


def test_the_group_filter_shows_and_stays_until_it_is_removed(page):
    page.click("article >> text=12 cases")
    group = page.locator(".chip", has_text="group 1: values, op7 on numba")
    expect(group).to_be_in_viewport()
    page.fill("[name=search]", "run[4")
    expect(listed(page)).to_have_text([f"suites/s.yaml::Run[{n}]" for n in (47, 407, 447)])
    expect(page.locator("article:visible .size")).to_have_text("3 of 12 cases")
    group.click()
    expect(matches(page)).to_have_text("111 of 1,000")


def test_every_section_follows_the_filters(page):
    expect(page.locator("#changed summary")).to_have_text(
        ["13 newly failing", "1 fixed", "1 vanished"]
    )
    expect(page.locator(".cell").first).to_have_text("12 passed 12 failed 5 not offered")
    visit(page, "operator=op7&search=f16")
    expect(page.locator("#changed summary")).to_have_text(["12 newly failing"])
    expect(page.locator("#failures small")).to_have_text("12 cases in 1 group")
    expect(page.locator(".cell")).to_have_text(["12 failed", "12 passed"])
    expect(page.locator("#shares tbody tr")).to_have_text([re.compile("op7openclf1625%")])
    expect(page.locator(".plot")).to_have_count(0)
    page.fill("[name=search]", "nowhere")
    expect(page.locator("main h2 small:visible")).to_have_text(["none that match the filters"] * 6)


def test_operators_that_pass_do_not_drown_the_failures(page):
    assert top(page.locator("article").first) < top(page.locator("#kernels"))
    operators = page.locator("#kernels tbody th")
    expect(operators).to_have_count(10)
    expect(operators.first).to_have_text("op7")
    page.click("text=Show all 23 operators")
    page.reload()
    expect(operators).to_have_count(23)


def test_groups_beyond_those_with_a_card_are_counted_and_listed(show):
    page = show(html_of(report(*(record("failed", operator=f"op{n}") for n in range(203)))))
    expect(page.locator("article:visible")).to_have_count(10)
    expect(page.locator("#failures small")).to_contain_text("those of 3 are only in the list")
    visit(page, "group=203")
    expect(page.locator(".chip")).to_have_text("group 203: values, op202 on mine")
    expect(listed(page)).to_have_count(1)


def test_the_notes_are_open_if_they_explain_the_verdict(show):
    page = show(html_of(report(record(), errors=["the worker ended its process"])))
    expect(page.locator("#remarks li")).to_be_visible()


def test_both_runs_have_a_date(page):
    expect(page.locator("#run")).to_contain_text("2026-03-04 05:06 UTC")
    expect(page.locator("#earlier")).to_contain_text("2026-03-02 23:30 UTC")


def test_the_failures_and_the_counts_need_no_script(browser, mixed_html):
    page = browser.new_page(java_script_enabled=False)
    page.set_content(mixed_html)
    expect(page.locator("article:visible")).to_have_count(2)
    expect(page.locator("td:visible", has_text="12 passed, 12 failed")).to_have_count(1)
    expect(page.locator("button:visible")).to_have_count(0)
    page.close()


# The share of the bound


def test_the_shares_are_sorted_by_any_column(page):
    expect(page.locator(".gauge").first).to_have_text("75%")
    expect(page.locator(".gauge").nth(1)).to_have_text("50%")
    page.click("[data-sort=share]")
    expect(page.locator(".gauge").first).to_have_text("10%")
    page.click("[data-sort=operator]")
    page.keyboard.press("Enter")
    page.reload()
    expect(page.locator("[aria-sort=descending]")).to_have_text("operator")
    expect(page.locator("#shares td").first).to_have_text("op19")
    page.select_option("#order", "share")
    assert listed(page).all_text_contents()[:2] == [f"suites/s.yaml::Run[{n}]" for n in (10, 505)]


def test_a_share_is_explained_and_leads_to_its_case(page):
    expect(page.locator("#usage .explanation")).to_contain_text("above 100% a case fails")
    page.locator("#shares tr", has_text="75%").locator("a").click()
    expect(listed(page)).to_have_text(["suites/s.yaml::Run[10]"])
    expect(page.locator("#list dl")).to_contain_text("75% of the worst-case bound, beyond the last")
    expect(page.locator("#list dl")).to_contain_text("1.25 times the typical error")


# Copying and paging


@pytest.mark.parametrize("has_clipboard", [True, False])
def test_the_keyboard_copies_a_command(page, has_clipboard):
    page.evaluate("window.clipboard = navigator.clipboard; clipboard.writeText('')")
    if not has_clipboard:
        page.evaluate("delete Navigator.prototype.clipboard")
        assert page.evaluate("navigator.clipboard") is None
    page.locator("article .size a").first.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(":focus")).to_have_text("Copied")
    command = "valfw run '{}' --backend kernels.py --seed 0"
    assert page.evaluate("clipboard.readText()") == command.format(LONG_ID)

    page.locator("#list summary").nth(1).press("Enter")
    page.locator("#list .copy").press("Space")
    expect(page.locator(":focus")).to_have_text("Copied")
    assert page.evaluate("clipboard.readText()") == command.format("suites/s.yaml::Run[47]")


def test_paging_keeps_its_place(page):
    visit(page, "search=run[4")
    page.click("[data-jump=cases]")
    page.locator("#list summary").first.click()
    following = page.locator("#head >> text=Next")
    place = following.bounding_box()
    for shown in ("51 to 100", "101 to 111", "101 to 111"):
        following.press("Enter")
        expect(page.locator("#head .range")).to_have_text(shown)
        expect(following).to_be_focused()
        assert following.bounding_box() == place
    page.reload()
    expect(page.locator("#head .range")).to_have_text("101 to 111")
    expect(following).to_be_in_viewport()


def test_the_next_page_is_read_from_its_top_and_back_returns_to_the_open_case(page):
    page.locator("#list summary").last.click()
    page.click("#foot >> text=Next")
    expect(listed(page).first).to_be_in_viewport()
    page.go_back()
    expect(page.locator("#list details[open] dl")).to_be_in_viewport()
    page.click("#foot >> text=Next")
    page.select_option("[name=status]", "passed")
    expect(page.locator("#head .range")).to_have_text("1 to 50")


# Small screens

IS_UNCOVERED = """node => {
    const box = node.getBoundingClientRect();
    return node.contains(document.elementFromPoint(box.left + 3, box.top + 3));
}"""


@pytest.mark.parametrize("size", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_the_bar_hides_nothing(page, size):
    page.set_viewport_size(size)
    # Its chips make the bar taller.
    page.fill("[name=search]", " ".join(['"s.yaml"', "fill=uniform"] * 8))
    for section in ("changes", "failures", "operators", "usage", "cases"):
        page.click(f"[data-jump={section}]")
        assert page.locator(f"#{section} h2").evaluate(IS_UNCOVERED), section
    page.locator("#list summary").first.focus()
    for _ in range(12):
        page.keyboard.press("Shift+Tab")
        assert page.locator(":focus").evaluate(IS_UNCOVERED)


def test_a_phone_shows_whole_ids_and_never_scrolls_sideways(page):
    page.set_viewport_size(PHONE)
    page.click("#list summary")
    page.click("#changed summary")
    page.click("#remarks summary")
    page.click("#usage .fold")
    box = listed(page).first.bounding_box()
    assert box["width"] > 300
    assert box["height"] < 70, "three lines at most"
    overflowing = "nodes => nodes.filter(n => n.scrollWidth > n.clientWidth).map(n => n.innerText)"
    assert page.locator("html, .card:visible").evaluate_all(overflowing) == []


# Plots


def plot_of(page, title):
    return page.locator(".plot", has=page.get_by_text(title, exact=True))


def points(path):
    pairs = re.findall(r"[ML]([\d.]+) ([\d.]+)", path.get_attribute("d"))
    return [(float(x), float(y)) for x, y in pairs]


def ticks(plot, axis):
    labels = plot.locator(f"text.{axis}").all()
    return {t.text_content().replace("\xa0", " "): float(t.get_attribute(axis)) for t in labels}


def test_a_plot_puts_each_time_and_interval_on_logarithmic_axes(page):
    plot = plot_of(page, "exp, f32")
    x, y = ticks(plot, "x"), ticks(plot, "y")
    assert x["1 MB"] - x["10 kB"] == pytest.approx(x["100 MB"] - x["1 MB"], abs=0.2)
    assert y["1 µs"] - y["100 µs"] == pytest.approx(y["100 µs"] - y["10 ms"], abs=0.2)
    assert y["1 µs"] > y["100 µs"]
    numba = plot.locator("> svg [data-backend=numba]")
    line = points(numba.locator(".line"))
    assert line[1::2] == [
        (x["10 kB"], pytest.approx((y["1 µs"] + y["100 µs"]) / 2, abs=0.2)),
        (x["1 MB"], pytest.approx((y["100 µs"] + y["10 ms"]) / 2, abs=0.2)),
        (x["100 MB"], pytest.approx((y["10 ms"] + y["1 s"]) / 2, abs=0.2)),
    ]
    assert points(numba.locator(".markers")) == line
    assert {y for _, y in points(plot.locator("> svg [data-backend=opencl] .line"))} == {
        y["100 µs"]
    }
    # From half the median to twice the median.
    whisker = re.match(r"M[\d.]+ ([\d.]+)V([\d.]+)", numba.locator(".intervals").get_attribute("d"))
    doubling = 0.301 * (y["1 µs"] - y["100 µs"]) / 2
    ends = [y["1 µs"] + doubling, y["1 µs"] - doubling]
    assert [float(end) for end in whisker.groups()] == pytest.approx(ends, abs=0.2)
    expect(page.locator("#times small")).to_contain_text("1 with a size or time of zero")


def test_backends_differ_without_colour_and_keep_their_look_under_filters(page):
    def look(backend):
        series = plot_of(page, "exp, f16").locator(f".legend [data-backend={backend}]")
        dashes = series.locator(".line").get_attribute("stroke-dasharray")
        return dashes, series.locator(".markers").get_attribute("d")

    opencl = look("opencl")
    assert set(look("numba")).isdisjoint(opencl)
    visit(page, "backend=opencl&search=f16")
    expect(page.locator(".plot figcaption")).to_have_text(["exp, f16"])
    expect(page.locator(".plot > svg .series")).to_have_count(1)
    assert look("opencl") == opencl


def test_the_keyboard_and_the_pointer_read_a_plot(page):
    visit(page, "operator=exp&search=f32")
    readout = page.locator(".readout p")
    page.click("[data-jump=times]")
    page.keyboard.press("Tab")
    expect(readout).to_have_text("numba 1 µs (500 ns to 2 µs) for 1 kB, 1 GB/s")
    for key, text in [
        ("ArrowRight", "numba 10 µs (5 µs to 20 µs) for 10 kB, 1 GB/s"),
        ("ArrowUp", "opencl 100 µs (50 µs to 200 µs) for 10 kB, 100 MB/s"),
        ("End", "opencl 100 µs (50 µs to 200 µs) for 1 GB, 10 TB/s"),
        ("ArrowUp", "numba 1 s (500 ms to 2 s) for 1 GB, 1 GB/s"),
    ]:
        page.keyboard.press(key)
        expect(readout).to_have_text(text)
    box = page.locator(".plot > svg [data-backend=opencl] .line").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"])
    expect(readout).to_contain_text("opencl 100 µs (50 µs to 200 µs) for 1 MB")
    page.keyboard.press("Enter")
    expect(page.locator("#list dt:text-is('time') + dd")).to_contain_text("for 1 MB")


def test_cases_of_one_size_each_have_a_marker_and_the_line_takes_the_middle_one(show):
    cases = [timed(seconds, 1000) for seconds in (1e-2, 1e-4, 1e-3)]
    cases.append(record(time=Timing(1e-3, 0, 1e-3, 10**6)))
    page = show(html_of(report(*cases)))
    x, y = ticks(page, "x"), ticks(page, "y")
    line = points(page.locator(".plot > svg .line"))
    assert line == [(x["1 kB"], y["1 ms"]), (x["1 MB"], y["1 ms"])]
    assert len(points(page.locator(".plot > svg .markers"))) == 4
    page.select_option("#order", "time")
    expect(listed(page).first).to_have_text(cases[0].id)


def test_times_are_compared_with_the_baseline(show):
    def run(**medians):
        times = {name: Timing(t, t * 0.99, t * 1.01, 1000) for name, t in medians.items()}
        times["noisy"] = Timing(1e-3, 1e-4, 1e-2, 1000)
        cases = [record(id=name, time=time) for name, time in times.items()]
        return report(*cases, environment={"backends": {"mine": "a CPU"}})

    now, earlier = run(a=2e-3, b=3e-3, c=5e-4, d=1e-3), run(a=1e-3, b=1e-3, c=1e-3, d=1e-3)
    page = show(html_of(now, earlier))
    changes = page.locator("#changed summary")
    expect(changes).to_have_text(["2 slower", "1 faster", "1 undecided", "1 same"])
    expect(page.locator("#clocks")).to_contain_text("on a CPU")
    changes.first.click()
    expect(page.locator("#changed li .quiet")).to_have_text(
        ["slower: +200%, from 1 ms to 3 ms", "slower: +100%, from 1 ms to 2 ms"]
    )
    page.select_option("[name=status]", "faster")
    expect(listed(page)).to_have_text(["c"])
    page.locator(".plot > svg").focus()
    expect(page.locator(".readout")).to_contain_text(
        "faster: \N{MINUS SIGN}50%, from 1 ms to 500 µs"
    )

    earlier.environment = {"backends": {"mine": "a GPU"}}
    page = show(html_of(now, earlier))
    expect(page.locator("#changes")).to_contain_text("not compared: the device was a GPU")
    expect(changes).to_have_count(0)


# Any report


def test_100000_cases_keep_the_document_small(show):
    cases = [
        timed(1e-6 * (1 + n), 1 + n, id=str(n), operator=f"op{n % 77}", used=0.5)
        for n in range(100_000)
    ]
    page = show(html_of(report(*cases)))
    expect(matches(page)).to_have_text("100,000 of 100,000")
    assert page.locator("*").count() < 2_000


def test_an_empty_report_opens(show):
    expect(matches(show(html_of(report())))).to_have_text("0 of 0")


def test_markup_stays_text(page):
    page.select_option("[name=operator]", MARKUP)
    page.reload()
    page.locator(".plot > svg").focus()
    for summary in page.locator("summary").all():
        summary.click()
    expect(page.locator("#list dt:text-is('note') + dd")).to_have_text(MARKUP)
    expect(page.locator("#list .column").first).to_contain_text("dtype=f32")
    expect(page.locator("article:visible dt:text-is('note') + dd")).to_have_text(MARKUP)
    sections = "#changed #remarks #environment #kernels #shares .legend .readout figcaption"
    for section in sections.split():
        expect(page.locator(f"{section}:visible")).to_contain_text(MARKUP)
    page.fill("[name=search]", MARKUP)
    expect(page.locator(".chip").first).to_contain_text("</script><img")
    assert page.locator("img").count() == 0
    assert page.title() == "valfw: failed"
