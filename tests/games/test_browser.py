"""The games played to the end in Chromium. Screenshots are left in each test's temporary folder."""

import shutil
import time

import numpy as np
import pytest

import decisionstats as dst

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
PATIENCE_MS = 120_000  # only a failing test waits this long
expect.set_options(timeout=PATIENCE_MS)

PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
WITHOUT_GPU = ["--disable-gpu", "--disable-software-rasterizer"]  # emulating one is costly
DESKTOP = {"viewport": {"width": 1280, "height": 720}}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=WITHOUT_GPU)


@pytest.fixture
def visit(browser):
    """Opens a page, and afterwards checks that it raised nothing and asked nobody else for anything."""
    problems = []

    def open_page(server, path, device):
        context = browser.new_context(**device)
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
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


def hold_next_request(page, call):
    """Latency that lasts until the returned function is called."""
    held = []
    page.route(f"**/api/{call}", lambda route: held.append(route), times=1)

    def release():
        while not held:
            page.wait_for_timeout(10)
        held[0].continue_()

    return release


def place(page, selector, x=0.5, y=0.5):
    page.locator(selector).scroll_into_view_if_needed()
    box = page.locator(selector).bounding_box()
    return round(box["x"] + x * box["width"]), round(box["y"] + (1 - y) * box["height"])


def shoot(page, x, y, press):
    press(*place(page, "#field", x, y))


class Hand:
    """Real touch, mouse and key events with timestamps of their own, so a busy machine changes nothing."""

    def __init__(self, page):
        self.page, self.session, self.time = page, page.context.new_cdp_session(page), time.time()

    def _send(self, method, kinds, after, **details):
        """`after` is the seconds since the last press; by default the player takes their time."""
        self.time = max(self.time, time.time()) + 1 if after is None else self.time + after
        for kind, own in kinds.items():
            self.session.send(f"Input.{method}", {"type": kind, "timestamp": self.time, **details, **own})

    def tap(self, x, y, after=None):
        kinds = {"touchStart": {"touchPoints": [{"x": x, "y": y}]}, "touchEnd": {"touchPoints": []}}
        self._send("dispatchTouchEvent", kinds, after)

    def click(self, x, y, after=None):
        kinds = {"mousePressed": {}, "mouseReleased": {}}
        self._send("dispatchMouseEvent", kinds, after, x=x, y=y, button="left", clickCount=1)

    def enter(self, after=None):
        kinds = {"keyDown": {"text": "\r"}, "keyUp": {}}
        self._send("dispatchKeyEvent", kinds, after, key="Enter", windowsVirtualKeyCode=13)


# What a player could not read: scores that touch each other or a dot, or that leave their place.
CLUTTER = """() => {
  const box = (element) => element.getBoundingClientRect();
  const all = (selector) => [...document.querySelectorAll(selector)];
  const touch = (a, b) =>
    a.left < b.right + 4 && b.left < a.right + 4 && a.top < b.bottom && b.top < a.bottom;
  const covering = all(".score").filter((a) => all("#field *").some((b) => a !== b && touch(box(a), box(b))));
  const spilling = all("dd, #tiles button").filter((a) => a.scrollWidth > a.clientWidth);
  return [...covering, ...spilling].map((element) => element.textContent);
}"""


def test_search_on_a_phone(visit, search_server, tmp_path):
    page = visit(search_server, "?PROLIFIC_PID=007", PHONE)
    hand = Hand(page)
    page.get_by_label("Your <i>job</i>?").fill("=1+1 <b>")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Which hand")).to_be_focused()
    page.get_by_label("Which hand").select_option("left")
    page.screenshot(path=tmp_path / "welcome.png")
    lose_next_answer(page, "start")
    hand.tap(*place(page, "#start"))

    aimed, shown = np.random.default_rng(0).uniform(0.02, 0.98, (2, 12, 2)), []
    for number, points in enumerate(aimed, start=1):
        expect(page.get_by_role("heading")).to_have_text(f"Round {number} of 2")
        for shot, (x, y) in enumerate(points, start=1):
            if shot == 5:
                lose_next_answer(page, "decide")
            shoot(page, x, y, hand.tap)
            expect(page.locator("#left")).to_have_text(str(12 - shot))
            shown.append(float(page.inner_text("#last")))
            assert page.evaluate(CLUTTER) == []
            if shot == 10:
                page.reload()
                expect(page.locator(".dot")).to_have_count(10)
        assert float(page.inner_text("#best")) == max(shown[-12:])
        page.screenshot(path=tmp_path / f"round{number}.png")
        if number == 1:
            hand.tap(*place(page, "#next"))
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


def test_double_taps_and_a_slow_server(visit, search_server, tmp_path):
    page = visit(search_server, "?id=tapper", PHONE)
    page.locator("#opening").evaluate("(text) => (text.hidden = true)")  # puts Start where the field will be
    hand, (x, y) = Hand(page), place(page, "#start")
    hand.tap(x, y)
    expect(page.locator("#left")).to_have_text("12")
    assert page.evaluate("([x, y]) => document.elementFromPoint(x, y).id", [x, y - 20]) == "field"
    hand.tap(x, y - 20, after=0.2)

    x, y = place(page, "#field")
    hand.tap(x, y)
    expect(page.locator("#left")).to_have_text("11")
    hand.tap(x + 15, y - 15, after=0.2)
    hand.tap(x + 100, y, after=0.1)  # quick, but meant for another place
    expect(page.locator("#left")).to_have_text("10")

    release = hold_next_request(page, "decide")
    hand.tap(x - 100, y)
    expect(page.locator("#waiting")).to_be_visible()
    hand.tap(x, y + 100)
    expect(page.locator("#notice")).to_contain_text("did not count")
    release()
    expect(page.locator("#left")).to_have_text("9")
    expect(page.locator("#waiting")).to_be_hidden()
    expect(page.locator("#notice")).to_contain_text("did not count")
    page.screenshot(path=tmp_path / "dropped.png")

    for left in range(8, -1, -1):  # a crowd of shots, as around a peak
        hand.tap(x + 3 * left, y + 9 * (left % 4))
        expect(page.locator("#left")).to_have_text(str(left))
        assert page.evaluate(CLUTTER) == []
    page.screenshot(path=tmp_path / "crowd.png")
    hand.tap(*place(page, "#next"))
    expect(page.get_by_role("heading")).to_have_text("Round 2 of 2")
    hand.tap(x, y + 100)
    expect(page.locator("#left")).to_have_text("11")
    rows = dst.to_frame(dst.read_decisions(search_server.db).sel(user=["tapper"])).query("round == 1")
    across = (rows["x"] - rows["x"].iloc[0]).to_numpy()
    assert np.sign(across[:3]).tolist() == [0, 1, -1]
    assert across[1] == pytest.approx(-across[2])


def test_a_double_click_spends_one_shot_and_a_stale_tab_catches_up(visit, search_server, tmp_path):
    page = visit(search_server, "", DESKTOP)
    hand = Hand(page)
    hand.click(*place(page, "#start"))
    expect(page.locator("#left")).to_have_text("12")
    stale = page.context.new_page()
    stale.goto(search_server.url)
    expect(stale.locator("#left")).to_have_text("12")
    shoot(page, 0.01, 0.99, hand.click)
    expect(page.locator("#left")).to_have_text("11")
    shoot(page, 0.02, 0.98, lambda x, y: hand.click(x, y, after=0.2))
    shoot(stale, 0.5, 0.5, stale.mouse.click)
    expect(stale.locator("#last")).to_have_text(page.inner_text("#last"))
    expect(stale.locator("#notice")).to_contain_text("another tab")
    shoot(stale, 0.99, 0.01, stale.mouse.click)
    expect(stale.locator("#left")).to_have_text("10")
    stale.screenshot(path=tmp_path / "field.png")


def test_board_by_touch_and_by_keyboard(visit, board_server, tmp_path):
    page = visit(board_server, "?id=wrong", PHONE)
    expect(page.locator("#notice")).to_contain_text("lacks your id (sona)")
    page.goto(f"{board_server.url}?SONA=tiler")
    hand = Hand(page)
    hand.tap(*place(page, "#start"))
    instructions = page.locator("#instructions:visible").inner_text()
    begin = place(page, "#begin")
    hand.tap(*begin)
    expect(page.locator("#tiles .seen")).to_have_count(1)
    hand.tap(*begin, after=0.2)  # on a tile by now

    tapped = [(0, 0), (7, 5), (3, 2), (3, 2), (3, 2), (6, 1)]
    for count, (x, y) in enumerate(tapped, start=1):
        left, top = place(page, f'[data-x="{x}"][data-y="{y}"]')
        hand.tap(left, top)
        expect(page.locator("#clicks")).to_have_text(str(6 - count))
        hand.tap(left + 8, top + 8, after=0.2)
        if count == 3:
            page.reload()
    assert page.evaluate(CLUTTER) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.screenshot(path=tmp_path / "phone.png")

    page.set_viewport_size(DESKTOP["viewport"])
    page.locator("#next").focus()
    hand.enter()
    expect(page.locator("#tiles .seen")).to_be_focused()
    hand.enter(after=0.2)
    for key in 7 * ["ArrowLeft"] + 5 * ["ArrowDown"]:
        page.keyboard.press(key)
    for count in range(1, 7):
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Space" if count % 2 else "Enter")
        expect(page.locator("#clicks")).to_have_text(str(6 - count))
    code = page.inner_text("#code")
    expect(page.get_by_role("link")).to_have_attribute(
        "href", f"https://lab.example/done?code={code}&who=tiler"
    )
    page.screenshot(path=tmp_path / "desktop.png")

    rows = dst.to_frame(dst.read_decisions(board_server.db).sel(user=["tiler"]))
    clicked = rows.query("iteration > 1")[["x", "y"]].itertuples(index=False, name=None)
    assert list(clicked) == tapped + [(x, 0) for x in range(1, 7)]
    assert (rows["score"] == 10 * rows["x"] + rows["y"] + rows["board"].map({"a": 0, "b": 20})).all()
    assert set(rows["condition"]) == {{"You <b>win</b> points.": "gain", "Lose.": "loss"}[instructions]}


def test_guess_by_keyboard_under_a_path_prefix(visit, guess_server, tmp_path):
    page = visit(guess_server, "api/settings", DESKTOP)
    prefix = f"{guess_server.url}lab/study/"

    def proxy(route):
        assert route.request.url.startswith(prefix)
        route.fulfill(response=route.fetch(url=route.request.url.replace(prefix, guess_server.url)))

    page.route("**/*", proxy)
    page.goto(f"{prefix}?prolific_pid=halver")
    expect(page.locator("#opening")).to_contain_text("<img src=x> Hello")
    hand = Hand(page)
    page.get_by_role("button", name="Start").press("Enter")

    def submit(words, guess):
        expect(page.locator("#number")).to_be_focused()
        page.keyboard.type(str(guess))
        for _ in range(1 if words == "bigger than" else 2):
            page.keyboard.press("Tab")
        page.keyboard.press("Enter")

    for unclear in ("12,5", "12.5", "1e2", "1 2", "1001"):
        submit("bigger than", unclear)
        expect(page.locator("#refusal")).to_contain_text("digits only")
    page.screenshot(path=tmp_path / "refused.png")

    def ask(words, guess):
        count = page.locator("#asked li").count()
        submit(words, guess)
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
            expect(page.locator("#next")).to_be_focused()
            hand.enter()
    expect(page.locator("#code")).to_have_text("C0DE42")
    page.screenshot(path=tmp_path / "done.png")

    frame = dst.to_frame(dst.split_ratios(dst.read_decisions(guess_server.db).sel(user=["halver"])))
    assert frame.groupby("function")["target"].first().tolist() == found
    assert frame["ratio"].dropna().tolist() == ratios
