import numpy as np
import pytest

from decisionstats._numerics.choice.options import COLUMNS, best_after, option_columns


def plain_columns(point, clicks, scores, same, centre):
    away = np.linalg.norm(clicks - point, axis=1)
    last, ahead = clicks[-1] - clicks[max(len(clicks) - 2, 0)], point - clicks[-1]
    lengths = np.linalg.norm(last) * np.linalg.norm(ahead)
    turn = last @ ahead / lengths if lengths else 0
    from_centre = np.linalg.norm(point - centre)
    return [
        away[-1],
        away[np.argmax(scores)],
        away.min(),
        from_centre,
        same[-1],
        same.any(),
        same.sum(),
        turn,
    ]


@pytest.mark.parametrize("axes", [1, 2, 4])
def test_columns_match_their_definitions(axes):
    rng = np.random.default_rng(axes)
    points, centre = rng.random((7, axes)), np.full((1, axes), 0.5)
    cells, scores = rng.integers(7, size=15), rng.integers(4, size=15).astype(float)
    clicks, out, best = points[cells], np.empty((len(COLUMNS), 7)), -1
    for n in range(1, 15):
        best = best_after(scores, best, n - 1)
        option_columns(points.T.copy(), clicks, cells, n - 1, n, best, centre, out)
        expected = [
            plain_columns(points[at], clicks[:n], scores[:n], cells[:n] == at, centre[0]) for at in range(7)
        ]
        np.testing.assert_allclose(out.T, expected, atol=1e-12)
