import html
import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import decisionstats as dst
from decisionstats.cli import main

pytestmark = pytest.mark.filterwarnings("always::decisionstats.errors.DecisionStatsWarning")

FIELD = "--location x,y --bounds 0:10,0:10 --score Points"


def run(words):
    outcome = CliRunner().invoke(main, words.split(), catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome.output


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    index = pd.MultiIndex.from_product(
        [["01", "02", "03", "04"], ["a", "b"], range(7)], names=["id", "block", "trial"]
    )
    rows = index.to_frame(index=False)
    rows[["x", "y"]] = np.random.default_rng(0).uniform(0, 10, (len(rows), 2)).round(2)
    rows = rows.assign(Points=(rows.x * rows.y).astype(int), site=np.where(rows.id < "03", "n", "s"), best=7)
    return rows.drop(index=len(rows) - 1)


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda rows: rows, "--user id --function block --iteration trial"),
        (
            lambda rows: rows.assign(trial=rows.trial + 1)[::-1],
            "--user site,id --function block --iteration trial",
        ),
        (
            lambda rows: rows.assign(block=rows.id + rows.block),
            "--user id --function block --iteration trial --number-games",
        ),
        (lambda rows: rows.rename(columns={"trial": "iteration"}), "--user id --function block"),
        (
            lambda rows: rows.assign(trial_type="click", trial_index=2 * rows.index + 3),
            "--user id --function block --iteration trial_index",
        ),
    ],
)
def test_labels_join_the_labs_own_table(table, change, options):
    change(table).to_csv("study.csv", index=False)
    run(f"label study.csv {FIELD} {options} -o labels.csv")
    study, labels = (pd.read_csv(name, dtype=str) for name in ("study.csv", "labels.csv"))
    # The history has its own `best`, and the command says so.
    study = study.rename(columns={"best": "best_original"})
    joined = study.merge(labels, on=list(study.columns), validate="one_to_one")
    assert len(joined) == len(table)
    assert (joined["pareto"].notna() == (change(table).index % 7 >= 3)).all()
    assert not {"user", "score"} & set(labels)


def test_the_page_has_every_by_the_readers_warnings_and_a_script_that_makes_it(table, tmp_path):
    table.to_csv("study.csv", index=False)
    options = "--user id --function block --iteration trial --location x,y --score Points --bounds 0:30,0:10"
    output = run(f"report study.csv {options} --by Site --by block --threshold 0.001 -o page.html")
    page = html.unescape((tmp_path / "page.html").read_text("utf-8"))
    assert all(f"by {name}" in page for name in ("site", "block"))
    assert "Check that --bounds is" in output
    assert page.count("Check that --bounds is") == 1
    script = re.findall(r"<pre>(.*?)</pre>", page, re.S)[-1]
    (tmp_path / "page.html").unlink()
    with pytest.warns(dst.DecisionStatsWarning):
        exec(script.partition("# Its main")[0], {})
    again = html.unescape((tmp_path / "page.html").read_text("utf-8"))
    assert re.findall("<table>.*?</table>", again, re.S) == re.findall("<table>.*?</table>", page, re.S)
