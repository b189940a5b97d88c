"""The page in Chromium: on a phone, on a desktop and on paper."""

import shutil

import pandas as pd
import pytest

playwright = pytest.importorskip("playwright.sync_api")

# A4 less the page's margins is 673 pixels wide.
VIEWS = {"phone": (360, "screen"), "desktop": (1280, "screen"), "paper": (673, "print")}
OVERFLOWING = """[...document.querySelectorAll("section *")].filter(element => {
    const box = element.getBoundingClientRect(), frame = element.closest("figure svg");
    if (frame && element.tagName != "text") return false;
    const limit = frame ? frame.getBoundingClientRect() : {left: 0, right: innerWidth};
    const scrolls = element instanceof HTMLElement && element.clientWidth
        && element.scrollWidth > element.clientWidth + 1;
    return scrolls || box.left < limit.left - 1 || box.right > limit.right + 1;
}).map(element => element.outerHTML.slice(0, 100))"""
FIGURE_TEXT_PIXELS = """[...document.querySelectorAll("figure text")].map(text => {
    const scale = text.getScreenCTM();
    return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(scale.a, scale.b);
})"""
HIDDEN = """[...document.querySelectorAll("td, p, pre, figure, li")]
    .filter(one => !one.checkVisibility()).length"""


@pytest.fixture(scope="module")
def tab():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium).new_page()


@pytest.fixture
def visit(tab):
    """Opens a page, and afterwards checks that it ran nothing and asked for no other file."""
    problems = []
    listeners = {
        "dialog": lambda dialog: (problems.append(dialog.message), dialog.dismiss()),
        "console": lambda message: problems.append(message.text),
        "request": lambda sent: sent.url.endswith("report.html") or problems.append(sent.url),
    }

    def open_page(page, view):
        width, media = VIEWS[view]
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(media=media)
        tab.goto(page.path.as_uri())
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert problems == []


@pytest.mark.parametrize("view", VIEWS)
def test_everything_fits_and_can_be_read(visit, grouped_page, guessing_page, wide_page, view):
    for page in (grouped_page, guessing_page, wide_page):
        tab = visit(page, view)
        assert tab.evaluate(OVERFLOWING) == []
        assert tab.evaluate(HIDDEN) == 0
        assert min(tab.evaluate(FIGURE_TEXT_PIXELS)) >= 11
    table = tab.locator("table", has_text="Pareto decisions by function")
    names = table.locator("td:first-child").all_inner_texts()
    assert (len(names), names[:2]) == (71, ["All", "函数一"])


@pytest.mark.parametrize("view", VIEWS)
def test_the_first_screen_compares_the_groups(visit, grouped_page, view):
    tab = visit(grouped_page, view)
    first = tab.locator("#findings li").first
    assert "groups of 年龄 differ" in first.inner_text()
    assert first.bounding_box()["y"] < 400
    assert all(f"by {by}" in tab.inner_text("#findings") for by in ("年龄", "half"))
    assert "no better than the baseline" in tab.locator("section", has_text="Rules that predict").inner_text()
    assert tab.get_by_text("treated as repeats").is_visible()


@pytest.mark.parametrize("view", VIEWS)
def test_warnings_reasons_and_explanations_are_in_sight(visit, misbounded_page, guessing_page, view):
    tab = visit(misbounded_page, view)
    assert "In function 'beale'" in tab.locator("#findings .caution").inner_text()
    assert "do not hold the scores" in tab.locator("section", has_text="Choice models").inner_text()
    assert "Softmax" not in tab.inner_text("#methods")
    assert visit(guessing_page, view).get_by_role("columnheader", name="All decisions in range").is_visible()


def test_names_stay_text_on_the_page_and_in_its_csv_files(visit, grouped, grouped_page):
    tab, names = visit(grouped_page, "desktop"), sorted(set(grouped["年龄"].values))
    assert sorted(tab.locator(".legend").first.locator("span").all_inner_texts()) == names
    assert tab.locator("script").count() == 0
    with tab.expect_download() as download:
        tab.locator("caption a").first.click()
    assert download.value.suggested_filename == "Mean score.csv"
    table = pd.read_csv(download.value.path()).set_index("group")
    assert table["estimate"]["All"] == pytest.approx(grouped.score.mean().item())
    assert {"儿童", f"'{names[1]}"} <= set(table.index)
