import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decisionstats.reporting.chart import BOTTOM, TOP, lay_out


def chart_of(estimates, **columns):
    table = pd.DataFrame({"x": range(len(estimates)), "estimate": estimates, **columns})
    return lay_out([("", table)], "x", ("", ""))


def read_off(ticks, pixels):
    """The values that a reader would take from the first and last labels."""
    (start, low), (stop, high) = (
        (at, float(text.replace("−", "-").replace(",", ""))) for at, text in (ticks[0], ticks[-1])
    )
    return low + (np.array(pixels) - start) / (stop - start) * (high - low)


@given(
    st.lists(st.integers(-99, 99), min_size=2, max_size=30, unique=True),
    st.sampled_from([1e-200, 0.003, 1, 7e4, 1e200]),
    st.sampled_from([0, -1e3, 1e9]),
)
def test_the_points_can_be_read_off_the_axes(numbers, unit, offset):
    values = unit * (np.array(numbers) + offset)
    chart = chart_of(values)
    x, y = np.transpose(chart.lines[0].dots)
    np.testing.assert_allclose(read_off(chart.y_ticks, y), values, rtol=0, atol=np.ptp(values) / 200)
    np.testing.assert_allclose(read_off(chart.x_ticks, x), range(len(values)), atol=0.05)
    assert ((y > TOP) & (y < BOTTOM)).all()


def test_missing_values_leave_gaps_and_a_wide_band_does_not_flatten_the_curve():
    low, high = [0, 1, np.nan, 2, -1e6, -np.inf], [2, 3, np.nan, 4, 1e6, np.inf]
    (line,) = chart_of([1, 2, np.nan, 3, 4, 5], conf_low=low, conf_high=high).lines
    assert (line.path.count("M"), line.band.count("M"), len(line.dots)) == (2, 2, 5)
    assert not re.search("nan|inf", line.path + line.band)
    assert line.dots[0][1] - line.dots[-1][1] > (BOTTOM - TOP) / 4


def test_a_flat_curve_is_not_magnified_until_its_band_fills_the_frame():
    chart = chart_of([55.4, 55.3, 55.2], conf_low=[40, 48, 41], conf_high=[70, 62, 69])
    top, bottom = read_off(chart.y_ticks, [TOP, BOTTOM])
    assert bottom < 40 < 70 < top


@pytest.mark.parametrize("value", [0.0, 3e-9, np.nan])
def test_a_single_point_or_none_still_gets_axes(value):
    chart = chart_of([value])
    assert [text for _, text in chart.x_ticks] == ["0"]
    assert len(chart.y_ticks) > 1
