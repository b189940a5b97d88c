import html
import re

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest

import decisionstats as dst


@pytest.fixture
def written(tmp_path):
    return lambda ds, **options: dst.report(ds, tmp_path / "report.html", **options).read_text("utf-8")


def sections(page):
    return {
        title: html.unescape(body) for title, body in re.findall(r"<h2>(.*?)</h2>(.*?)</section>", page, re.S)
    }


def test_a_search_report_shows_the_librarys_numbers_and_needs_no_other_file(labelled, written):
    ds, settings = labelled.isel(user=slice(12), function=slice(4)), dict(mpl.rcParams)
    page = written(ds)
    parts, overall = sections(page), dst.pareto_rates(ds).tidy().iloc[0]
    assert "Not available" not in page
    assert "the first 3 of a game</td><td>144<" in parts["The data"]
    assert f"All</td><td>12</td><td>{overall.rate:.1%}</td><td>{overall.cell_rate:.1%}<" in page
    for superiority in dst.rank_test("acr ~ pareto", ds, by="function", rng=0).tidy()["superiority"]:
        assert f"<td>{superiority:.2f}</td>" in parts["Average cumulative reward (ACR)"]
    accuracy = dst.cross_validate(dst.tree("pareto ~ acr_scaled + iteration", ds), rng=0).accuracy
    assert f"held-out players: {accuracy:.1%}" in parts["Decision tree"]
    assert all(word in parts["Methods"] for word in ("CR2", "scale_free", dst.__version__))
    assert {link[:1] for link in re.findall(r'href="(.*?)"', page)} == {"#"}
    assert {link[:15] for link in re.findall(r'src="(.*?)"', page)} == {"data:image/png;"}
    assert (plt.get_fignums(), dict(mpl.rcParams)) == ([], settings)


def test_the_model_finds_no_effect_in_random_clickers(written):
    random = dst.simulate_search(["beale", "branin"], [dst.RandomSearch()], runs=100, rng=0)
    intervals = re.findall(r"<td>([\d.]+) to ([\d.]+)</td>", sections(written(random))["Model of Pareto decisions"])
    assert [float(low) < 1 < float(high) for low, high in intervals] == [True, True]


def test_a_guessing_report_counts_what_it_left_out_and_repeats_exactly(written):
    ds = dst.load_dataset("guessing_simulated").isel(user=slice(8))
    page = written(ds)
    assert "Not available" not in page
    assert "the correct guess</td><td>8<" in page
    assert f"analysed</td><td>{int(dst.split_ratios(ds).ratio.count())}<" in page
    assert page == written(ds, workers=1)


def test_groups_get_their_own_rates_or_maps(labelled, written):
    ds = labelled.isel(user=slice(4), function=[0]).assign(arm=("user", ["a", "a", "b", "b"]))
    assert f"<td>b</td><td>2</td><td>{ds.pareto[2:].mean().item():.1%}<" in written(ds, by="arm")
    guesses = dst.load_dataset("guessing_simulated").isel(user=slice(4)).assign(arm=ds.arm)
    assert "Wasserstein" in sections(written(guesses, by="arm"))["Maps by arm"]


def test_parts_that_one_game_cannot_support_say_why(written):
    parts = sections(written(dst.load_dataset("search_simulated").sel(user="sim01", function="levy")))
    assert "<img" in parts["Pareto rates against score-blind twins"]
    assert "at least 3 functions" in parts["Clusters of functions"]
    assert "at least 3 players" in parts["Model of Pareto decisions"]
    assert "at least 2 players" in parts["Decision tree"]
    assert "CR2" not in parts["Methods"]


def test_games_too_short_to_label_still_give_a_page(written):
    parts = sections(written(dst.load_dataset("search_simulated").isel(iteration=slice(3))))
    assert "warm-up" in parts["Pareto rates against score-blind twins"]
    assert "no decision to analyse</td><td>39<" in parts["The data"]


def test_labels_without_clicks_are_used_as_they_are(labelled, written):
    page = written(labelled[["pareto", "acr"]].isel(user=slice(6), function=slice(2)).drop_attrs())
    assert all(words in page for words in ("taken from the data", "without a baseline", "acr_z"))
    assert "Gaussian processes" not in page


def test_ids_stay_text(labelled, written):
    names = ["<script>alert(1)</script>", r"$\oops{$", "_{{ 7*7 }}"]
    ds = labelled.isel(user=slice(3), function=slice(3)).assign_coords(user=names, function=names)
    page = written(ds.assign_attrs(source="<b>x</b>"))
    assert not re.search("<script|<b>", page)
    assert all(f"<td>{name}</td>" in html.unescape(page) for name in names)


def test_a_failed_report_leaves_the_earlier_page(labelled, tmp_path):
    page = tmp_path / "report.html"
    page.write_text("earlier")
    for ds, path, message in [
        (labelled[["acr"]], page, "needs clicks"),
        (labelled.drop_vars("pareto").assign(score=labelled.score * np.inf), page, "infinite"),
        (labelled, tmp_path / "clicks.csv", "clicks.html"),
    ]:
        with pytest.raises(dst.DataError, match=message):
            dst.report(ds, path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("report.html", "earlier")]
