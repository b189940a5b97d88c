import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decisionstats._numerics.candidates import unit_candidates
from decisionstats._numerics.pareto.front import judge
from tests.pareto import plain_labels


@settings(max_examples=300)
@given(
    st.integers(0, 10_000),
    st.integers(2, 120),
    st.sampled_from([1, 4, 16, 2**30]),
    st.sampled_from([0, 1e-4, 2**-8, 0.1]),
    st.booleans(),
)
def test_sweep_equals_comparing_every_pair(seed, count, levels, threshold, strict):
    improvement, uncertainty = (
        np.random.default_rng(seed).integers(0, levels + 1, (2, 1, 3, count + 1)) / levels
    )
    distance, dominated, is_pareto = judge(
        improvement, uncertainty, np.argsort(uncertainty[..., :-1]), strict, threshold
    )
    expected = np.array(
        [plain_labels.distances(*pair, strict) for pair in zip(improvement[0], uncertainty[0], strict=True)]
    )
    np.testing.assert_allclose(distance[0], expected[:, 0, -1], rtol=1e-12)
    np.testing.assert_array_equal(is_pareto[0], expected[:, 0, :-1].min(axis=0) <= threshold)
    assert dominated[0] == pytest.approx(expected[:, 1, -1].min())


def test_candidates_are_cell_centres():
    assert unit_candidates(1, 4).tolist() == [[0.125, 0.375, 0.625, 0.875]]
    assert {*map(tuple, unit_candidates(2, 2).T)} == {(0.25, 0.25), (0.25, 0.75), (0.75, 0.25), (0.75, 0.75)}
    for axis in unit_candidates(10, 30):
        np.testing.assert_array_equal(np.sort(axis), (np.arange(1024) + 0.5) / 1024)
