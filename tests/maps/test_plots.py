import matplotlib.pyplot as plt
import numpy as np
import pytest

import decisionstats as dst
from tests.maps.plain import P1, P2, study


def test_map_is_drawn_over_the_data_with_its_band(crowd):
    ax = plt.subplots()[1]
    assert crowd.plot(ax, band=crowd.band(0.9, repeats=10, rng=0)) is ax
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), crowd.tidy()["density"])
    assert [text.get_text() for text in ax.get_legend().texts] == ["decisions", "decision map", "90% band"]


def test_person_and_pool():
    found = dst.decision_map(study(P1, P2))
    curve, chosen = found.plot_person("p00").axes[0].lines
    assert list(curve.get_ydata()) == [7, 7, 7, 6, 6, 6, 6, 6, 4, 4, 3, 3, 3, 3, 3]
    assert chosen.get_xydata().tolist() == [[0.04, 6]]
    assert found.plot_pool().axes[0].lines[1].get_xydata().tolist() == [[0.07, 4]]
    with pytest.raises(dst.DataError, match="no user 'bob'"):
        found.plot_person("bob")


def test_stability_figures(ratios):
    stability = dst.map_stability(ratios, repeats=2, rng=0)
    np.testing.assert_array_equal(stability.plot().containers[1][0].get_ydata(), stability.tidy()["alpha"])
    assert len(stability.plot_maps().axes) == 8
    drawn = stability.plot_maps(sizes=[8]).axes[1].lines[0].get_ydata()
    phi = dst.decision_map(ratios.sel(user=stability.members(8, 2)[0])).tidy()["phi"]
    np.testing.assert_allclose(drawn, phi / phi.max(), atol=1e-11)


def test_users_text_stays_text():
    rows = study(P1, P2, arm=["_a", r"$\oops$"], user=[r"$\x$", "b"]).rename(columns={"ratio": r"$\y$"})
    found = dst.compare_maps(rows, r"$\y$", by="arm", permutations=3, rng=0)
    ax = found.plot()
    ax.figure.draw_without_rendering()
    found.maps["_a"].plot_person(r"$\x$").draw_without_rendering()
    assert len(ax.get_legend().texts) == 2
