"""Where an option lies relative to a game's earlier clicks.

Choice models and `habit` sweep over all options with `option_columns`; `movement.py` takes the same
definitions at the chosen one. Distances are in the unit of the coordinates, so scale each axis first.
"""

import math

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import as_int, compiled, compiler

COLUMNS = ("step", "from_best", "nearest", "from_centre", "repeat", "visited", "times_chosen", "turn")
STEP, FROM_BEST, NEAREST, FROM_CENTRE, REPEAT, VISITED, TIMES_CHOSEN, TURN = range(len(COLUMNS))

# A shorter step is a rounding error, and has no direction.
NO_STEP = 1e-12

_inlined = compiler(forceinline=True)


@_inlined
def turn_from(product: float, last_squared: float, this_squared: float) -> float:
    """a·b / (|a||b|) for two steps, from a·b, |a|² and |b|²; 0 unless both move."""
    cosine = product / math.sqrt(last_squared * this_squared)
    return cosine if min(last_squared, this_squared) > NO_STEP**2 else 0.0


@_inlined
def _distance(points: Floats, origins: Floats, origin: int, out: Floats, row: int) -> None:
    """out[row] = √Σ(x − origin)² at each point x."""
    axes, m = points.shape
    for point in range(m):
        out[row, point] = 0.0
    for axis in range(axes):
        start = origins[origin, axis]
        for point in range(m):
            out[row, point] += (points[axis, point] - start) ** 2
    for point in range(m):
        out[row, point] = math.sqrt(out[row, point])


@_inlined
def _turn(points: Floats, clicks: Floats, previous: int, out: Floats) -> None:
    """out[TURN] = a·b / (|a||b|), for the last step a and the step b to each point. Overwrites out[STEP]."""
    axes, m = points.shape
    for point in range(m):
        out[TURN, point] = 0.0
        out[STEP, point] = 0.0
    if previous < 1:
        return
    last_squared = 0.0
    for axis in range(axes):
        start = clicks[previous, axis]
        last = start - clicks[previous - 1, axis]
        last_squared += last * last
        for point in range(m):
            gap = points[axis, point] - start
            out[TURN, point] += last * gap
            out[STEP, point] += gap * gap
    for point in range(m):
        out[TURN, point] = turn_from(out[TURN, point], last_squared, out[STEP, point])


@compiled
def option_columns(
    points: Floats,
    clicks: Floats,
    cells: Ints,
    known: int,
    earlier: int,
    best: int,
    centre: Floats,
    out: Floats,
) -> None:
    """Fill `out` (column, point) for the decision that follows `clicks[:earlier]`.

    `points` is (axis, point), `clicks` (click, axis) and `centre` (1, axis). `cells[i]` is the point
    that click i counts as choosing, or −1; `best` is the best earlier click, or −1.
    If `out` is as a call with the same points and `earlier=known` left it, only the newer clicks are
    visited; `known=0` starts afresh. A distance from no click is NaN, and `turn` is 0 unless both steps move.
    """
    m = points.shape[1]
    if known == 0:
        _distance(points, centre, as_int(0), out, as_int(FROM_CENTRE))
        for point in range(m):
            out[NEAREST, point] = math.inf if earlier > 0 else math.nan
            out[TIMES_CHOSEN, point] = 0.0
            out[VISITED, point] = 0.0
    _turn(points, clicks, earlier - 1, out)

    # The previous click comes last, so its distances stay in the row of `step`.
    for click in range(max(min(known, earlier - 1), 0), earlier):
        _distance(points, clicks, click, out, as_int(STEP))
        for point in range(m):
            out[NEAREST, point] = min(out[NEAREST, point], out[STEP, point])
        if click >= known and cells[click] >= 0:
            out[TIMES_CHOSEN, cells[click]] += 1.0
            out[VISITED, cells[click]] = 1.0

    for point in range(m):
        out[REPEAT, point] = 0.0
    if earlier == 0:
        for point in range(m):
            out[STEP, point] = math.nan
    elif cells[earlier - 1] >= 0:
        out[REPEAT, cells[earlier - 1]] = 1.0

    if best >= 0:
        _distance(points, clicks, best, out, as_int(FROM_BEST))
    else:
        for point in range(m):
            out[FROM_BEST, point] = math.nan


@_inlined
def best_after(scores: Floats, best: int, click: int) -> int:
    """The best click once `click` has been seen: the earliest in a tie, and −1 while no score is known."""
    is_better = not math.isnan(scores[click]) if best < 0 else scores[click] > scores[best]
    return click if is_better else best
