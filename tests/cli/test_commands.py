import subprocess
import sys

import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner

import decisionstats as dst
from decisionstats.cli import main
from decisionstats.cli.wording import in_options
from decisionstats.errors import Keyword, Message

READ = ["--user", "who", "--location", "x1,x2", "--score", "points"]


def run(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture
def clicks(tmp_path):
    ds = dst.load_dataset("search_simulated").isel(user=[0, 1]).sel(function=["beale", "levy"])
    rows = dst.to_frame(ds.assign_coords(user=["007", "=1+1"])).rename(
        columns={"user": "who", "score": "points"}
    )
    rows.to_csv(tmp_path / "clicks.csv", sep=";", decimal=",", index=False)
    return tmp_path / "clicks.csv"


def expected(clicks, bounds="benchmark", maximize=True, **settings):
    ds = dst.read_decisions(
        clicks, user="who", location=["x1", "x2"], score="points", bounds=bounds, maximize=maximize
    )
    return dst.add_history(dst.label_pareto(ds, **settings))


def test_labels_in_a_csv_equal_the_librarys_and_formulas_stay_text(clicks):
    output = clicks.with_name("labels.csv")
    assert "68 decisions" in run("label", clicks, *READ, "--bounds", "benchmark", "-o", output).output
    written, columns = pd.read_csv(output, dtype={"who": str}), ["pareto", "front_distance", "habit", "acr"]
    assert written["who"].unique().tolist() == ["007", "'=1+1"]
    pd.testing.assert_frame_equal(written[columns], dst.to_frame(expected(clicks))[columns])


def test_options_reach_the_library(clicks):
    output = clicks.with_name("labels.nc")
    boxes = ["--bounds", "beale=-5:5,-6:6", "--bounds", "levy=-10:10,-10:1e2"]
    settings = [
        "--minimize",
        "--no-prior",
        "--kernels",
        "matern32,exponential",
        "--candidates",
        "9",
        "--row-order",
    ]
    assert run("label", clicks, *READ, *boxes, *settings, "-o", output).exit_code == 0
    bounds = {"beale": [(-5, 5), (-6, 6)], "levy": [(-10, 10), (-10, 100)]}
    ours = expected(clicks, bounds, False, prior=False, kernels=["matern32", "exponential"], candidates=9)
    xr.testing.assert_equal(dst.load(output).drop_vars("iteration_original"), ours)


def test_reports_on_clicks_and_on_guesses(clicks, tmp_path):
    page = tmp_path / "page.html"
    options = ["--bounds", "-10:10,-10:10", "--convention", "paper", "--seed", 7]
    run("report", clicks, *READ, *options, "-o", page)
    assert all(words in page.read_text("utf-8") for words in ("convention paper", "<dd>7</dd>", "clicks.csv"))
    guesses = tmp_path / "guesses.csv"
    guesses.write_text("user,iteration,said,target\na,1,50,30\na,2,20,30\na,3,30,30\n")
    run(
        "report",
        guesses,
        "--guess",
        "said",
        "--low",
        1,
        "--high",
        100,
        "--feedback",
        "higher_lower",
        "-o",
        page,
    )
    assert "0.490" in page.read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "--bounds 0:800,0:600"),
        (["--bounds", "benchmark", "--tiles", "many"], "8,6"),
        (["--bounds", "benchmark", "--reach", "0.5"], "longer than --reach 0.5"),
        (["--bounds", "0,800"], "LOW:HIGH"),
        (["--bounds", "0:1,0:1"], "outside"),
        (["--bounds", "benchmark", "--convention", "papers"], "--convention papers is not known"),
        (["--bounds", "benchmark", "--iteration", "trial"], "trial"),
        (["--example", "search_simulated"], "FILE, or --example"),
    ],
)
def test_errors_are_plain_and_speak_of_options(clicks, words, message):
    outcome = run("label", clicks, *READ, *words, "-o", clicks.with_name("labels.csv"))
    assert outcome.exit_code != 0
    assert message in outcome.output
    assert not clicks.with_name("labels.csv").exists()


@pytest.mark.parametrize(
    ("keyword", "option"),
    [
        (Keyword("location", ["x", "y"]), "--location x,y"),
        (Keyword("iteration", None), "--row-order"),
        (Keyword("user", "Private ID"), "--user 'Private ID'"),
        (Keyword("bounds", {"a": [(0, 1), (2, 3)], "b": [(0, 9)]}), "--bounds a=0:1,2:3 --bounds b=0:9"),
        (Keyword("tiles", False), "--tiles none"),
        (Keyword("people"), "--people"),
        (Keyword("cluster", "user"), "cluster='user'"),
    ],
)
def test_keywords_become_options_and_the_users_text_stays(keyword, option):
    assert in_options(Message("'user=None' in row 2: ", keyword)) == f"'user=None' in row 2: {option}"


def test_a_board_study_in_one_file_a_person(tmp_path):
    (folder := tmp_path / "data").mkdir()
    for user in "ab":
        (folder / f"{user}.csv").write_text("".join(f"{i + 1},{i},{i % 2},{i % 3}\n" for i in range(6)))
    (people := tmp_path / "people.csv").write_text("user,age\na,30\nb,41\n")
    options = ["--names", "iteration,x,y,score", "--location", "x,y", "--bounds", "0:7,0:5", "--tiles", "8,6"]
    options += ["--reach", 1.5, "--given", 1, "--people", people]
    for sources in ([folder], [folder / "*.csv"], [folder / "a.csv", folder / "b.csv"]):
        assert run("label", *sources, *options, "-o", tmp_path / "labels.nc").exit_code == 0
        ds = dst.load(tmp_path / "labels.nc")
        found = [ds[name].values.ravel().tolist() for name in ("user", "age", "tiles", "reach", "given")]
        assert found == [["a", "b"], [30, 41], [8, 6], [1.5, 1.5], [1, 1]]
    for output in (folder / "b.csv", people):
        assert "would overwrite" in run("label", folder, *options, "-o", output).output


@pytest.mark.parametrize("command", ["label", "report"])
def test_the_input_is_never_overwritten(clicks, command):
    before, link = clicks.read_bytes(), clicks.with_name("link.csv" if command == "label" else "link.html")
    link.symlink_to(clicks)
    for output in (clicks, link):
        outcome = run(command, clicks, *READ, "--bounds", "benchmark", "-o", output)
        assert (outcome.exit_code, outcome.output.count("\n"), clicks.read_bytes()) == (1, 1, before)


def test_importing_and_help_load_no_heavy_library():
    program = "import sys, decisionstats.cli; print({'numpy', 'pandas', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
