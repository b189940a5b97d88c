"""Both games played to the end in Chromium. Screenshots are left in each test's temporary folder."""

import shutil

import numpy as np
import pytest

import decisionstats as dst

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
DESKTOP = {"viewport": {"width": 1280, "height": 720}}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a page, and afterwards checks that it raised nothing and asked nobody else for anything."""
    problems = []

    def open_page(server, path, device):
        page = browser.new_context(**device).new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda sent: sent.url.startswith(server.url) or problems.append(sent.url))
        page.goto(server.url + path)
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert problems == []


def lose_next_answer(page, call):
    """The request reaches the server, and its answer never reaches the page."""
    page.route(f"**/api/{call}", lambda route: (route.fetch(), route.abort()), times=1)


def shoot(page, x, y, press):
    box = page.locator("#field").bounding_box()
    press(round(box["x"] + x * box["width"]), round(box["y"] + (1 - y) * box["height"]))


def test_search_on_a_phone(visit, search_server, tmp_path):
    page = visit(search_server, "?PROLIFIC_PID=007", PHONE)
    page.get_by_label("Your <i>job</i>?").fill("=1+1 <b>")
    page.get_by_label("Which hand").select_option("left")
    page.screenshot(path=tmp_path / "welcome.png")
    lose_next_answer(page, "start")
    page.get_by_role("button", name="Start").tap()

    aimed, shown = np.random.default_rng(0).uniform(0.02, 0.98, (2, 20, 2)), []
    for number, points in enumerate(aimed, start=1):
        expect(page.get_by_role("heading")).to_have_text(f"Round {number} of 2")
        for shot, (x, y) in enumerate(points, start=1):
            if shot == 5:
                lose_next_answer(page, "decide")
            shoot(page, x, y, page.touchscreen.tap)
            expect(page.locator("#left")).to_have_text(str(20 - shot))
            shown.append(float(page.inner_text("#last")))
            if shot == 10:
                page.reload()
                expect(page.locator(".dot")).to_have_count(10)
        assert float(page.inner_text("#best")) == max(shown[-20:])
        page.screenshot(path=tmp_path / f"round{number}.png")
        if number == 1:
            page.get_by_role("button", name="Next round").tap()
    expect(page.locator("#code")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    ds = dst.read_decisions(search_server.db).sel(user=["007"])
    played = ds.isel(user=0)
    played = played.sortby(played["round"])
    unit = (played["location"] - played["lower"]) / (played["upper"] - played["lower"])
    np.testing.assert_allclose(
        unit.transpose("function", "iteration", "axis"), aimed, atol=1 / 300
    )  # a pixel
    np.testing.assert_allclose(played["score"].to_numpy().ravel(), shown, atol=0.005)
    for name in ("branin", "schwef"):
        game = played.sel(function=name)
        np.testing.assert_allclose(game["score"], dst.benchmark(name)(game["location"]))
    assert (played["response_time"] > 0).all()
    assert (played["player_job"] == "=1+1 <b>").all()
    assert (played["completion_code"] == page.inner_text("#code")).all()
    assert dst.label_pareto(ds)["pareto"].isel(iteration=slice(3, None)).notnull().all()


def test_a_double_click_spends_one_shot_and_a_stale_tab_catches_up(visit, search_server, tmp_path):
    page = visit(search_server, "", DESKTOP)
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#left")).to_have_text("20")
    stale = page.context.new_page()
    stale.goto(search_server.url)
    expect(stale.locator("#left")).to_have_text("20")
    shoot(page, 0.01, 0.99, lambda x, y: page.mouse.dblclick(x, y, delay=100))
    expect(page.locator("#left")).to_have_text("19")
    shoot(stale, 0.5, 0.5, stale.mouse.click)
    expect(stale.locator("#last")).to_have_text(page.inner_text("#last"))
    shoot(stale, 0.99, 0.01, stale.mouse.click)
    expect(stale.locator("#left")).to_have_text("18")
    stale.screenshot(path=tmp_path / "field.png")


def test_guess_on_a_desktop_under_a_path_prefix(visit, guess_server, tmp_path):
    page = visit(guess_server, "api/settings", DESKTOP)
    prefix = f"{guess_server.url}lab/study/"

    def proxy(route):
        assert route.request.url.startswith(prefix)
        route.fulfill(response=route.fetch(url=route.request.url.replace(prefix, guess_server.url)))

    page.route("**/*", proxy)
    page.goto(f"{prefix}?workerId=halver")
    expect(page.locator("#opening")).to_contain_text("<img src=x> Hello")
    page.get_by_role("button", name="Start").click()

    def ask(words, guess):
        count = page.locator("#asked li").count()
        page.fill("#number", str(guess))
        page.get_by_role("button", name=f"Is it {words} {guess}?").click()
        expect(page.locator("#asked li")).to_have_count(count + 1)
        return page.locator("#asked li").first.inner_text().endswith("Yes.")

    found, ratios = [], []
    for number in (1, 2):
        expect(page.get_by_role("heading")).to_have_text(f"Round {number} of 2")
        low, high = 1, 1000
        while low < high:
            middle, before = (low + high) // 2, high - low + 1
            low, high = (middle + 1, high) if ask("bigger than", middle) else (low, middle)
            ratios.append((high - low + 1) / before)
        page.screenshot(path=tmp_path / "asking.png")
        assert ask("equal to", low)
        found.append(low)
        if number == 1:
            page.get_by_role("button", name="Next round").click()
    expect(page.locator("#code")).to_have_text("C0DE42")
    page.screenshot(path=tmp_path / "done.png")

    frame = dst.to_frame(dst.split_ratios(dst.read_decisions(guess_server.db).sel(user=["halver"])))
    assert frame.groupby("function")["target"].first().tolist() == found
    assert frame["ratio"].dropna().tolist() == ratios
