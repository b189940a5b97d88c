"""The games in a stock Firefox, 360 px wide and with slow requests. Playwright cannot drive it; BiDi can."""

import base64
import json
import re
import shutil
import subprocess
import time

import pytest

import decisionstats as dst

client = pytest.importorskip("websockets.sync.client")

ENTER, TAB, RIGHT, UP = "\ue007", "\ue004", "\ue014", "\ue013"
PATIENCE = 120
# Every request waits 50 ms, and for as long as `held` is set.
SLOW_FETCH = """() => {
  const send = window.fetch;
  window.fetch = async (...request) => {
    do await new Promise((resolve) => setTimeout(resolve, 50)); while (window.held);
    return send(...request);
  };
}"""


class Firefox:
    """One tab, driven by WebDriver BiDi."""

    def __init__(self, socket):
        self.socket = socket
        self.send("session.new", capabilities={})
        self.tab = self.send("browsingContext.create", type="tab")["context"]
        self.send("browsingContext.setViewport", context=self.tab, viewport={"width": 360, "height": 640})
        self.send("script.addPreloadScript", functionDeclaration=SLOW_FETCH)

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self.socket.recv(PATIENCE))
        assert reply["type"] == "success", reply
        return reply["result"]

    def value(self, expression):
        expression = (
            f"JSON.stringify((($) => {expression})((selector) => document.querySelector(selector)) ?? null)"
        )
        reply = self.send(
            "script.evaluate", expression=expression, target={"context": self.tab}, awaitPromise=False
        )
        return json.loads(reply["result"]["value"])

    def wait(self, expression):
        deadline = time.monotonic() + PATIENCE
        while not self.value(expression):
            assert time.monotonic() < deadline, (expression, self.value("document.body.innerText"))
            time.sleep(0.02)

    def open(self, url):
        self.send("browsingContext.navigate", context=self.tab, url=url, wait="complete")
        self.wait("!$('#welcome').hidden")

    def type(self, keys):
        actions = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self._act({"type": "key", "id": "keys", "actions": actions})

    def tap(self, selector, right=0):
        box = self.value(f"$({selector!r}).getBoundingClientRect()")
        x, y = round(box["x"] + box["width"] / 2) + right, round(box["y"] + box["height"] / 2)
        actions = [{"type": "pointerMove", "x": x, "y": y}]
        actions += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act(
            {"type": "pointer", "id": "finger", "parameters": {"pointerType": "touch"}, "actions": actions}
        )

    def screenshot(self, path):
        path.write_bytes(
            base64.b64decode(self.send("browsingContext.captureScreenshot", context=self.tab)["data"])
        )

    def _act(self, source):
        self.send("input.performActions", context=self.tab, actions=[source])


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox") or shutil.which("firefox-esr")):
        pytest.skip("needs firefox on PATH")
    profile = tmp_path_factory.mktemp("firefox")
    preferences = {
        "network.dns.disabled": True,
        "dom.w3c_touch_events.enabled": 1,
        "fission.autostart": False,
    }
    (profile / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items())
    )
    log = profile / "log.txt"
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            deadline = time.monotonic() + PATIENCE
            while not (address := re.search(r"ws://\S+(?=\s)", log.read_text())):
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            with client.connect(
                f"{address[0]}/session", proxy=None, max_size=None, open_timeout=PATIENCE, ping_interval=None
            ) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


def test_search_by_touch(firefox, search_server, tmp_path):
    firefox.open(f"{search_server.url}?id=fox")
    firefox.type(f"{TAB}vet{ENTER}")
    firefox.wait("document.activeElement.dataset.question === 'hand'")
    firefox.tap("#start")
    firefox.wait("$('#left').textContent === '12'")
    time.sleep(0.6)  # so that the next tap cannot be the second half of the one on Start
    # Firefox takes no timestamps for its input, so the page's clock stands still for the double tap.
    firefox.value("Object.defineProperty(Event.prototype, 'timeStamp', { value: performance.now() }) && 0")
    firefox.tap("#field")
    firefox.wait("$('#left').textContent === '11'")
    firefox.tap("#field", right=15)
    firefox.value("window.held = true")
    firefox.tap("#field", right=100)
    firefox.wait("getComputedStyle($('#waiting')).visibility === 'visible' && !$('#waiting').hidden")
    firefox.tap("#field", right=-100)
    firefox.wait("$('#notice').textContent.includes('did not count')")
    firefox.value("window.held = false")
    firefox.wait("$('#left').textContent === '10'")
    firefox.screenshot(tmp_path / "search.png")
    assert firefox.value("parseFloat($('.dot.last').style.getPropertyValue('--x'))") > 0.75


def test_guess_by_keyboard(firefox, guess_server):
    firefox.open(f"{guess_server.url}?id=fox")
    firefox.type(TAB + ENTER)
    firefox.wait("document.activeElement.id === 'number'")
    firefox.type(f"12,5{TAB}{ENTER}")
    firefox.wait("$('#refusal').textContent")
    firefox.type(f"12{TAB}{ENTER}")
    firefox.wait("$('#asked').children.length && document.activeElement.id === 'number'")
    assert dst.to_frame(dst.read_decisions(guess_server.db).sel(user=["fox"]))["guess"].tolist() == [12]


def test_board_by_touch_and_by_keyboard(firefox, board_server, tmp_path):
    firefox.open(f"{board_server.url}?sona=fox")
    firefox.type(TAB + ENTER)
    firefox.wait("!$('#briefing').hidden")
    firefox.type(TAB + ENTER)
    firefox.wait("$('#tiles .seen') !== null")
    firefox.tap('[data-x="0"][data-y="0"]')
    for left in range(5, 0, -1):
        firefox.wait(f"$('#clicks').textContent === '{left}'")
        firefox.type(RIGHT + UP + ENTER)
    firefox.wait("document.activeElement.id === 'next'")
    firefox.screenshot(tmp_path / "board.png")
    assert firefox.value("document.documentElement.scrollWidth") <= 360
    rows = dst.to_frame(dst.read_decisions(board_server.db).sel(user=["fox"]))
    assert rows[["x", "y"]].to_numpy()[1:].tolist() == [[step, step] for step in range(6)]
