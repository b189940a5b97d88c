import base64
import io
import re

import numpy as np
import pandas as pd
import pytest

import decisionstats as dst
from benchmarks.report import blind_search
from decisionstats.reporting.analyses.choices import choice_tiers
from decisionstats.reporting.claims import weigh
from decisionstats.reporting.study import prepare

RATES, MODEL = "Pareto rates against score-blind twins", "Earlier scores and Pareto decisions"


def points(row):
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(*100 * row[["excess", "conf_low", "conf_high"]])


def test_the_page_shows_the_librarys_numbers(grouped, grouped_page):
    assert "Not available" not in grouped_page.source
    assert "Caution" not in grouped_page[MODEL]
    for by in (None, "年龄", "half", ["年龄", "half"]):
        for _, row in dst.pareto_rates(grouped, by).tidy().iterrows():
            assert points(row) in grouped_page[RATES]
    assert points(dst.pareto_rates(grouped).tidy().iloc[0]) in grouped_page["The label's settings"]
    slope = dst.pareto_model("~ acr_scaled + scale(iteration)", grouped, rng=0).tidy().iloc[0]
    assert f"{slope.estimate:+.2f} ({slope.conf_low:+.2f} to" in grouped_page[MODEL]
    blind = dst.choice_model("choice ~ log1p(step) + repeat + visited + from_centre", grouped, pooling="none")
    assert (
        f"Blind movement {dst.cross_validate(blind, folds=3).pseudo_r2:.3f} ("
        in grouped_page["Choice models"]
    )
    assert "the first 3 of a game 216" in grouped_page["The data"]
    assert all(word in grouped_page["Methods"] for word in ("CR2", "scale_free", "Holm", dst.__version__))


def test_the_models_curve_is_in_percent_and_has_the_models_slope(grouped_page):
    encoded = re.search(r'What the model predicts.*?base64,(.*?)"', grouped_page.source)[1]
    curve = pd.read_csv(io.BytesIO(base64.b64decode(encoded)))
    slope = np.polyfit(curve["acr_scaled"], np.log(curve["estimate"] / (100 - curve["estimate"])), 1)[0]
    assert f"{slope:+.2f} in log odds" in grouped_page[MODEL]


def test_the_findings_on_cognitivemaps_agree_with_the_python_calls(real_data, written):
    ds = dst.load_dataset("cognitivemaps")
    ds = ds.isel(user=slice(0, None, 10), function=slice(2), iteration=slice(10))
    page = written(ds, by="environment")
    ds = dst.add_movement(dst.label_pareto(ds, workers=1), workers=1)
    for _, row in dst.pareto_rates(ds, "environment").tidy().iterrows():
        assert points(row) in page[RATES]
    for response, layout, factor in [("step", "+.2f", 1), ("I(pareto_cell - habit)", "+.1f", 100)]:
        row = dst.glm(f"{response} ~ environment", ds, family="gaussian").tidy().iloc[1]
        low, estimate, high = sorted(
            factor * np.sign(row.estimate) * row[["estimate", "conf_low", "conf_high"]]
        )
        size = (
            re.escape(f"is {estimate:{layout}} ")
            + r"\w+ "
            + re.escape(f"(95% interval {low:{layout}} to {high:{layout}}")
        )
        assert re.search(size, page["Findings"])


def test_the_findings_name_the_group_that_differs_and_no_other(grouped_page):
    found = [text for topic, text in grouped_page.clear if topic == "groups"]
    assert found
    assert all(
        "groups of 年龄 differ" in text and "儿童" in text and "95% interval" in text for text in found
    )
    assert "No clear difference by half in these: mean score; " in grouped_page["Findings"]
    assert "No clear difference in mean score by half" in grouped_page["Learning curves"]


def test_each_part_compares_the_groups_or_says_that_it_pools_them(grouped_page):
    for title in ("Learning curves", "Movement", RATES, "The label's settings", "Choice models", MODEL):
        assert all(
            re.search(f"Differences in [^.]*, by {by}", grouped_page[title]) for by in ("年龄", "half")
        )
    assert "pools the groups" in grouped_page["Decision tree"]


def test_rounds_on_different_boards_are_repeats(grouped_page, wide_page):
    for title in ("Pareto rates by function", "Clusters of functions"):
        assert title not in grouped_page.sections
        assert title in wide_page.sections
    assert "treated as repeats" in grouped_page["The data"]


def test_score_blind_players_in_random_groups_give_no_finding(boards, written):
    page = written(boards(16, 3, True).assign(arm=("user", ["a", "b"] * 8)), by="arm")
    assert page.clear == []
    assert "The tree is no better than the baseline" in page["Decision tree"]
    assert "Pareto rates by function" in page.sections


def test_blind_groups_that_move_differently_do_not_differ_in_their_use_of_scores():
    ds = blind_search(np.random.default_rng(0), ["raster", "walk"], [6, 6], on_board=True)
    study = prepare(ds.assign(route=("user", ["sweep"] * 6 + ["walk"] * 6)), ["route"], 0, 1)
    (findings,) = weigh([choice_tiers.run(study).claims])
    assert not any(one.is_clear for one in findings)
    assert any(one.topic == "groups" and "the paths' shape alone" in one.lead for one in findings)


def test_a_bandit_study_gets_a_report_whose_script_runs(written, tmp_path, monkeypatch, capsys):
    rng, rows = np.random.default_rng(0), []
    for user, game in np.ndindex(12, 6):
        payoffs, values = rng.permutation([-1, 1]), np.zeros(2)
        for _ in range(15):
            arm = np.argmax(3 * values + rng.gumbel(size=2))
            rows.append((user, game, "LR"[arm], payoffs[arm] + rng.normal(), user % 2))
            values[arm] += 0.4 * (rows[-1][3] - values[arm])
    table = pd.DataFrame(rows, columns=["user", "function", "arm", "score", 'it\'s\n"odd"'])
    ds = dst.read_decisions(table, choice="arm", iteration=None)
    page = written(ds, by=table.columns[-1])
    assert "Not available" not in page.source
    assert "Scores got better" in dict(page.clear)["learning"]
    assert "choice" in dict(page.clear)
    assert "Pareto" not in page.source
    monkeypatch.chdir(tmp_path)
    dst.save(ds, "study.nc")
    exec(page.script, {})
    assert (tmp_path / "report.html").read_text("utf-8") == page.source
    fits = re.findall(
        r"(?:habits|score|values) +(0\.\d+)", capsys.readouterr().out.partition("Choice models")[2]
    )
    shown = re.findall(r"\d\. \D+ (0\.\d+) \(", page["Choice models"])
    np.testing.assert_allclose(np.array(fits, float), np.array(shown, float), atol=6e-4)
    assert len(fits) == 3


def test_a_guessing_report_says_how_common_each_strategys_ratios_are(ratios, guessing_page):
    ds, page = ratios, guessing_page
    assert "Not available" not in page.source
    assert "the correct guess 6" in page["The data"]
    assert "of two random halves" in page["Stability"]
    assert "Distances between the maps, by arm" in page["Decision map"]
    first = dst.decision_map(ds).strategies().iloc[0]
    inside = (ds.ratio >= first.low) & (ds.ratio <= first.high)
    shares = inside.sum() / ds.ratio.count(), inside.any(["function", "iteration"]).mean()
    assert "{} {:.0%} {:.0%}".format(first.n_decisions, *shares) in page["The highest-ranking strategies"]


def test_parts_that_cannot_run_give_the_true_reason_and_no_method(written):
    page = written(dst.load_dataset("search_simulated").sel(user="sim01", function="levy"))
    assert "at least 3 players" in page[MODEL]
    assert "two games or two players" in page["Choice models"]
    assert not re.search("CR2|Softmax|C4.5", page["Methods"])
    page = written(
        dst.load_dataset("search_simulated").isel(user=[0, 1], function=[0, 1, 2], iteration=[0, 1])
    )
    assert all("warm-up" in page[title] for title in (RATES, MODEL, "Decision tree"))
    assert "Gaussian processes" not in page["Methods"]


def test_labels_without_clicks_are_used_as_they_are(few_labelled, written):
    page = written(few_labelled[["pareto", "acr"]].isel(function=slice(2)).drop_attrs())
    assert "cannot show whether scores were used" in page["Findings"]
    assert "do not hold the scores" in page["Learning curves"]
    assert all(words in page["Methods"] for words in ("taken from the data", "acr_z"))
    assert "twin" not in page["Methods"]


def test_labels_with_chance_alone_are_made_again_or_refused(few_labelled, written):
    ds = few_labelled.isel(user=[0], function=[0]).drop_vars(["habit", "pareto_cell"])
    page = written(ds)
    assert "made again" in page["Findings"]
    assert "Twin, %" in page[RATES]
    assert "Run label_pareto again" in written(ds.drop_vars("location"))[RATES]


def test_a_failed_report_leaves_the_earlier_page(few_labelled, tmp_path):
    page = tmp_path / "report.html"
    page.write_text("earlier")
    for ds, path, by, message in [
        (few_labelled[["acr"]], page, None, "needs clicks"),
        (few_labelled.drop_vars("pareto").assign(score=few_labelled.score * np.inf), page, None, "infinite"),
        (few_labelled, tmp_path / "clicks.csv", None, "clicks.html"),
        (few_labelled, page, "pareto", "is an outcome"),
        (few_labelled, page, ["user", "group"], "'group', which the data lack"),
    ]:
        with pytest.raises(dst.DataError, match=message):
            dst.report(ds, path, by=by)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("report.html", "earlier")]
