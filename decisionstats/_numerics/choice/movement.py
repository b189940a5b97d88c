"""The columns of `options.py` for the one option that was chosen, a whole study at a time.

Turns and the best click are defined there. The loops are this file's own, because `option_columns`,
called for one option, takes 10 to 60 times as long. A test holds the two to the same values.
"""

import math

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.choice.options import best_after, turn_from
from decisionstats._numerics.compiled import as_int, compiled, compiler

COUNTS = ("repeat", "visited", "times_chosen", "n_unique")
MOVES = (*COUNTS, "step", "from_best", "nearest", "from_centre", "turn")
REPEAT, VISITED, TIMES_CHOSEN, N_UNIQUE, STEP, FROM_BEST, NEAREST, FROM_CENTRE, TURN = range(len(MOVES))
# Values are rounded to this many digits of the field's size, so that steps that are equal on paper stay tied.
DIGITS = 12

_inlined = compiler(forceinline=True)


@compiled
def count_choices(chosen: Ints, options: int, out: Floats, first_game: int) -> None:
    """Fill the `COUNTS` of `out` (column, game, iteration) from `chosen` (game, iteration), −1 for none.

    times_chosen = #{j < i: chosen_j = chosen_i}, and n_unique = #{chosen_j: j ≤ i}. After a missing
    choice, only `repeat` can be known again.
    """
    times = np.zeros(options, np.int64)
    for row in range(len(chosen)):
        game, previous, distinct, is_whole = first_game + row, -1, 0, True
        for i in range(chosen.shape[1]):
            option = chosen[row, i]
            out[REPEAT, game, i] = option == previous
            if option < 0 or previous < 0:
                out[REPEAT, game, i] = math.nan
            previous, is_whole = option, is_whole and option >= 0
            if is_whole:
                if times[option] == 0:
                    distinct += 1
                out[VISITED, game, i] = times[option] > 0
                out[TIMES_CHOSEN, game, i] = times[option]
                out[N_UNIQUE, game, i] = distinct
                times[option] += 1
            else:
                out[VISITED, game, i] = out[TIMES_CHOSEN, game, i] = out[N_UNIQUE, game, i] = math.nan
        for i in range(chosen.shape[1]):
            times[max(chosen[row, i], 0)] = 0


@_inlined
def _gap(clicks: Floats, one: int, other: int, city_block: bool) -> float:
    """Σ|a − b| over the axes, or Σ(a − b)². It orders pairs as their distance does."""
    total = 0.0
    for axis in range(clicks.shape[1]):
        gap = clicks[one, axis] - clicks[other, axis]
        total += abs(gap) if city_block else gap * gap
    return total


@_inlined
def _turn(clicks: Floats, i: int) -> float:
    """a·b / (|a||b|) for the steps a and b that end at clicks i − 1 and i; 0 unless both move."""
    product, last_squared, this_squared = 0.0, 0.0, 0.0
    for axis in range(clicks.shape[1]):
        last, this = clicks[i - 1, axis] - clicks[i - 2, axis], clicks[i, axis] - clicks[i - 1, axis]
        product += last * this
        last_squared += last * last
        this_squared += this * this
    return math.nan if math.isnan(product) else turn_from(product, last_squared, this_squared)


@compiled
def measure_clicks(
    locations: Floats,
    scores: Floats,
    lower: Floats,
    upper: Floats,
    tiles: Ints,
    in_task_units: bool,
    city_block: bool,
    out: Floats,
    first_game: int,
) -> None:
    """Fill all `MOVES` of `out` (column, game, iteration) from `locations` (game, iteration, axis).

    A click x becomes (x − lower) / (upper − lower), times the tiles on a board, where it is then its tile's
    centre. Higher scores are better, and the earliest wins a tie. What needs a missing value is NaN.
    """
    games, length, axes = locations.shape
    centre = length  # the centre is kept as one more click
    clicks = np.empty((length + 1, axes))
    place_of = np.empty((games, length), np.int64)  # places count from 0 in the order of their first clicks
    first_clicks = np.empty(length, np.int64)
    for row in range(games):
        game, longest_side = first_game + row, 0.0
        for axis in range(axes):
            count, width = max(tiles[row, axis], 1), upper[row, axis] - lower[row, axis]
            per_task_unit, unit = count / width, width / count if in_task_units else 1.0
            for i in range(length):
                position = (locations[row, i, axis] - lower[row, axis]) * per_task_unit
                if tiles[row, axis] > 0 and not math.isnan(position):
                    position = min(max(np.floor(position), 0.0), count - 1.0) + 0.5
                clicks[i, axis] = position * unit
            clicks[centre, axis] = count * unit / 2
            longest_side = max(longest_side, count * unit)

        best, places, is_whole, is_scored = as_int(-1), 0, True, True
        own_scores = scores[row]
        for i in range(length):
            from_centre = _gap(clicks, i, centre, city_block)
            is_whole = is_whole and not math.isnan(from_centre)
            nearest, place = math.inf, places
            for earlier in range(places):
                gap = _gap(clicks, i, first_clicks[earlier], city_block)
                nearest = min(nearest, gap)
                if gap == 0:
                    place = earlier
                    break
            if math.isnan(from_centre):
                place = -1
            elif place == places:
                first_clicks[places] = i
                places += 1
            place_of[row, i] = place
            has_past = i > 0 and is_whole
            out[STEP, game, i] = _gap(clicks, i, i - 1, city_block) if i > 0 else math.nan
            has_best = has_past and is_scored
            out[FROM_BEST, game, i] = _gap(clicks, i, best, city_block) if has_best else math.nan
            out[NEAREST, game, i] = nearest if has_past else math.nan
            out[FROM_CENTRE, game, i] = from_centre
            turn = _turn(clicks, i) if i > 1 else math.nan
            out[TURN, game, i] = np.rint(turn * 10.0**DIGITS) / 10.0**DIGITS
            is_scored = is_scored and not math.isnan(own_scores[i])
            best = best_after(own_scores, best, i)

        precision = 10.0 ** (DIGITS - math.floor(math.log10(longest_side)))
        for column in (STEP, FROM_BEST, NEAREST, FROM_CENTRE):
            for i in range(length):
                distance = out[column, game, i] if city_block else math.sqrt(out[column, game, i])
                out[column, game, i] = np.rint(distance * precision) / precision
    count_choices(place_of, length, out, first_game)
