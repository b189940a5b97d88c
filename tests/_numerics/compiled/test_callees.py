import numpy as np
import pytest
from numba.core.caching import NullCache

from decisionstats._numerics import compiled
from decisionstats._numerics.compiled import callees


@pytest.mark.parametrize("newest", [callees.NEWEST_TESTED_NUMBA, (0, 0)], ids=["tested", "untested numba"])
def test_a_callee_allocates_raises_and_can_still_be_called_from_python(monkeypatch, newest):
    monkeypatch.setattr(callees, "NEWEST_TESTED_NUMBA", newest)
    monkeypatch.setattr(compiled, "cache_for", lambda _: NullCache())

    @compiled.compiled
    def squares(n):
        if n < 0:
            raise ValueError("negative")
        return np.arange(n) ** 2

    @compiled.compiled
    def last_square(n):
        return squares(n)[-1]

    assert last_square(4) == 9
    assert not squares.for_python.signatures
    assert squares(4).tolist() == [0, 1, 4, 9]
    with pytest.raises(ValueError, match="negative"):
        last_square(-1)
