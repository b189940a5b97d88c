import html
import re

import numpy as np
import pandas as pd
import pytest

import decisionstats as dst

NAMES = ["儿童", "<script>alert(1)</script>", "=SUM(A1) $\\oops{$ {{ 7*7 }} " + "W" * 60]


class Page:
    """A report's text, by section."""

    def __init__(self, path):
        self.path, self.source = path, path.read_text("utf-8")
        bare = re.sub(r"<svg.*?</svg>", "", self.source, flags=re.S)
        self.sections = {
            plain(title): plain(body)
            for title, body in re.findall(r"<h2>(.*?)</h2>(.*?)</section>", bare, re.S)
        }
        opening = bare[: bare.index("<nav>")]
        self.clear = [
            (topic, plain(text))
            for topic, text in re.findall(r'"clear" data-topic="(.*?)">(.*?)</li>', opening, re.S)
        ]
        self.script = html.unescape(re.findall(r"<pre>(.*?)</pre>", bare, re.S)[-1])

    def __getitem__(self, title):
        return self.sections[title]


def plain(markup):
    spaced = re.sub(r"</t[dh]>", " ", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", spaced)).replace("−", "-").split())


@pytest.fixture(scope="session")
def read_page():
    return Page


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    def write(ds, **options):
        return Page(dst.report(ds, tmp_path_factory.mktemp("report") / "report.html", workers=1, **options))

    return write


def board_rows(rng, users, rounds, are_shared, climbs=0.0):
    """Simulated walkers on boards with one hill. The share `climbs` of steps start from their best tile."""
    hills = rng.uniform(0, 5, (users, rounds, 2))
    rows = []
    for user, round_ in np.ndindex(users, rounds):
        hill, place, seen = hills[0 if are_shared else user, round_], rng.integers(0, 6, 2), []
        for trial in range(12):
            seen.append((100 * np.exp(-((place - hill) ** 2).sum() / 8) + rng.normal(), *place))
            rows.append((f"p{user}", round_ + 1, trial, *seen[-1]))
            start = max(seen)[1:] if rng.random() < np.broadcast_to(climbs, users)[user] else place
            place = np.clip(start + rng.integers(-1, 2, 2), 0, 5)
    return pd.DataFrame(rows, columns=["user", "function", "iteration", "score", "x", "y"])


@pytest.fixture(scope="session")
def boards():
    def make(users, rounds, are_shared, climbs=0.0):
        rows = board_rows(np.random.default_rng(0), users, rounds, are_shared, climbs)
        return dst.read_decisions(rows, location=["x", "y"], bounds=[(0, 5), (0, 5)], tiles=6)

    return make


@pytest.fixture(scope="session")
def grouped(boards):
    """A board for each player and round. One of three groups climbs, and `half` is within players."""
    ds = dst.add_history(dst.label_pareto(boards(18, 4, False, [1, 0, 0] * 6)))
    return ds.assign(
        年龄=("user", np.array(NAMES * 6, object)), half=("function", ["early"] * 2 + ["late"] * 2)
    )


@pytest.fixture(scope="session")
def grouped_page(grouped, written):
    return written(grouped, by=["年龄", "half"])


@pytest.fixture(scope="session")
def few_labelled():
    ds = dst.load_dataset("search_simulated").isel(user=slice(3), iteration=slice(10))
    return dst.add_history(dst.label_pareto(ds, workers=1))


@pytest.fixture(scope="session")
def wide_page(few_labelled, written):
    """Labels alone, on 70 functions with awkward names."""
    names = [f"函数{chr(0x4E00 + number)}" + "_long" * (number % 20) for number in range(70)]
    ds = few_labelled[["pareto", "pareto_cell", "habit", "acr"]].isel(function=np.arange(70) % 10)
    return written(ds.assign_coords(function=np.array(names, object)).drop_attrs())


@pytest.fixture(scope="session")
def ratios():
    return dst.split_ratios(dst.load_dataset("guessing_simulated").isel(user=slice(6)))


@pytest.fixture(scope="session")
def guessing_page(ratios, written):
    return written(ratios.assign(arm=("user", list("aaabbb"))), by="arm")


@pytest.fixture(scope="session")
def misbounded_page(written):
    """The second function's box is ten times too wide."""
    ds = dst.load_dataset("search_simulated").isel(user=slice(9), function=[0, 1], iteration=slice(6))
    return written(ds.drop_vars("score").assign(pareto=ds.score > -20, upper=ds["upper"] * [[1], [10]]))
