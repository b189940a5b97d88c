import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

from decisionstats import DataError
from decisionstats._numerics.multiplicity import adjust_p_values


@pytest.mark.parametrize("adjust", ["holm", "hochberg", "bonferroni", "fdr_bh", "fdr_by"])
def test_matches_statsmodels(adjust):
    p = np.random.default_rng(0).uniform(size=30).round(2) ** 3
    theirs = multipletests(p, method={"hochberg": "simes-hochberg"}.get(adjust, adjust))[1]
    np.testing.assert_allclose(adjust_p_values(p, adjust), theirs, rtol=1e-12)


@given(st.lists(st.floats(0, 1), max_size=8), st.sampled_from(["holm", "fdr_by", "none"]))
def test_missing_values_are_not_tests(p, adjust):
    adjusted = adjust_p_values([np.nan, *p], adjust)
    assert np.isnan(adjusted[0])
    np.testing.assert_array_equal(adjusted[1:], adjust_p_values(p, adjust))
    assert (adjusted[1:] >= p).all()


def test_unknown_method_lists_the_known_ones():
    with pytest.raises(DataError, match="'holm'"):
        adjust_p_values([0.1], "tukey")
