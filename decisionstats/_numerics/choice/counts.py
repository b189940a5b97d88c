"""How often each chosen option had been chosen before, in time that is linear in a game's length."""

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.choice.options import COLUMNS, option_columns
from decisionstats._numerics.compiled import as_bool, as_int, compiled


@compiled
def chosen_columns(chosen: Ints, starts: Ints, options: int) -> Floats:
    """The (column, decision) values of the options that were chosen; those of distances mean nothing.

    Game g has the decisions `starts[g]:starts[g + 1]`, and `chosen` counts the options from 0.
    """
    columns, out = np.empty((len(COLUMNS), len(chosen))), np.empty((len(COLUMNS), options))
    points, clicks, centre = np.empty((0, options)), np.empty((len(chosen), 0)), np.empty((1, 0))
    for game in range(len(starts) - 1):
        first, end = starts[game], starts[game + 1]
        own = chosen[first:end]
        for earlier in range(end - first):
            known = max(earlier - 1, 0)
            option_columns(points, clicks, own, known, earlier, as_int(-1), centre, as_bool(False), out)
            for column in range(len(COLUMNS)):
                columns[column, first + earlier] = out[column, own[earlier]]
    return columns
