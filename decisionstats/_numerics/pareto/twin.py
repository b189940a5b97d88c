"""A player's score-blind twin: a conditional logit of all their labelled clicks on features of the path.

Every twin has the features of `habit`. One whose player follows a routine also has those of `routine`.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.candidates import Candidates, nearest_candidates
from decisionstats._numerics.choice.logit import LogitFit, fit_logit
from decisionstats._numerics.pareto.habit import FEATURES, TwinDecisions, fill_habit_features
from decisionstats._numerics.pareto.routine import WAYS, departures

PRIOR_SD = 10.0
# Newton's method stops when a step promises less log-likelihood than this.
TOLERANCE = 1e-3
# With this many decisions × candidates, starting from a rough fit to every fifth decision halves the time.
LEAST_CELLS_FOR_ROUGH_FIT = 50_000
ROUGH_ROWS, ROUGH_PRIOR_SD, ROUGH_TOLERANCE = slice(None, None, 5), 1.0, 0.5
# Beyond this many decisions × candidates the weights are fitted to evenly spaced decisions, to bound memory.
MOST_CELLS = 4_000_000
LEAST_FITTED = 100
# A routine counts if it adds this much log-likelihood, for each decision and in all. The second is far
# beyond chance for five terms.
ROUTINE_GAIN, ROUTINE_EVIDENCE = 0.2, 15.0
ROUTINE_DRAWS = 16
LEAST_GAMES_TO_AGREE = 3


class Path(NamedTuple):
    """A game's (click, axis) locations in the unit box, of which those from `first` on are labelled."""

    clicks: Floats
    candidates: Candidates
    first: int


class _Routine(NamedTuple):
    """The plain twin's weights, and by (way, game, click) how closely the other games agree, from 0 to 1."""

    plain_weights: Floats
    agreement: Floats


def twin_choices(paths: Sequence[Path]) -> Iterator[tuple[TwinDecisions, Floats]]:
    """All labelled decisions in blocks, each with the twin's (decision, candidate) probabilities."""
    labelled = np.array(
        [(game, n) for game, path in enumerate(paths) for n in range(path.first, len(path.clicks))]
    )
    if len(labelled) == 0:
        return
    at_once = max(LEAST_FITTED, MOST_CELLS // max(path.candidates.points.shape[1] for path in paths))
    fitted = _decisions(paths, labelled[:: math.ceil(len(labelled) / at_once)])
    fit = _fit(fitted, None, np.zeros(FEATURES))
    routine = _find_routine(fitted, fit) if len(paths) > 1 else None
    if routine is not None:
        fit = _fit(fitted, routine, np.append(fit.weights, np.zeros(WAYS + 1)))
    if len(labelled) <= at_once:
        yield fitted, fit.probabilities
        return
    for first in range(0, len(labelled), at_once):
        block = _decisions(paths, labelled[first : first + at_once])
        yield block, _fit(block, routine, fit.weights, tolerance=math.inf).probabilities


def _fit(
    decisions: TwinDecisions, routine: _Routine | None, start: Floats, tolerance: float = TOLERANCE
) -> LogitFit:
    features = np.empty((len(start), *decisions.offered.shape))
    fill_habit_features(decisions, features)
    if routine is not None:
        utility = np.tensordot(routine.plain_weights, features[:FEATURES], 1)
        agreement = routine.agreement[:, decisions.game, decisions.earlier]
        features[FEATURES:] = _routine_features(departures(decisions), agreement, utility)
    chosen, offered = decisions.chosen, decisions.offered
    if not start.any() and offered.size > LEAST_CELLS_FOR_ROUGH_FIT:
        sample = features[:, ROUGH_ROWS], chosen[ROUGH_ROWS], offered[ROUGH_ROWS]
        start = fit_logit(*sample, ROUGH_PRIOR_SD, start, ROUGH_TOLERANCE).weights
    return fit_logit(features, chosen, offered, PRIOR_SD, start, tolerance)


def _routine_features(departure: Floats, agreement: Floats, utility: Floats) -> Floats:
    """a²·ln(departure) for each way, and a²·utility, which lets the routine displace the usual style."""
    weight = agreement[..., None] ** 2
    return np.concatenate([weight * np.log(departure), weight.max(axis=0, keepdims=True) * utility])


def _find_routine(decisions: TwinDecisions, plain: LogitFit) -> _Routine | None:
    """Whether the routine's features tell each click from a few draws of the plain twin.

    Among draws from the twin its own utility cancels, so this small logit tests what the features add.
    """
    count = len(decisions.game)
    rows = np.arange(count)
    quantiles = (np.arange(ROUTINE_DRAWS) + 0.5) / ROUTINE_DRAWS
    drawn = [cumulative.searchsorted(quantiles) for cumulative in plain.probabilities.cumsum(axis=1)]
    options = np.column_stack([decisions.chosen, drawn])
    points = decisions.points[decisions.layout[:, None], :, options].transpose(0, 2, 1)
    departure = departures(decisions._replace(points=np.ascontiguousarray(points), layout=rows))
    agreement = _agreement(decisions, own=departure[..., 0], expected=departure[..., 1:].mean(axis=-1))

    utility = np.log(plain.probabilities[rows[:, None], options])
    own_agreement = agreement[:, decisions.game, decisions.earlier]
    features = np.concatenate([utility[None], _routine_features(departure, own_agreement, utility)])
    test = fit_logit(features, np.zeros(count, np.int64), None, PRIOR_SD, np.zeros(len(features)), TOLERANCE)
    # Under the plain twin each of the options is as likely as any other to be the click.
    gain = test.loglik + count * math.log(ROUTINE_DRAWS + 1)
    return _Routine(plain.weights, agreement) if gain > max(ROUTINE_GAIN * count, ROUTINE_EVIDENCE) else None


def _agreement(decisions: TwinDecisions, own: Floats, expected: Floats) -> Floats:
    """1 − (the other games' departures at a click) / (the twin's); 1 where too few games can tell."""

    def over_other_games(values: Floats) -> Floats:
        table = np.zeros((len(values), *decisions.clicks.shape[:2]))
        table[:, decisions.game, decisions.earlier] = values
        return table.sum(axis=1, keepdims=True) - table

    can_tell = over_other_games(np.ones_like(own)) >= LEAST_GAMES_TO_AGREE
    ratio = np.divide(
        over_other_games(own), over_other_games(expected), out=np.zeros(can_tell.shape), where=can_tell
    )
    return (1 - ratio).clip(0, 1)


def _decisions(paths: Sequence[Path], labelled: Ints) -> TwinDecisions:
    """The decisions with these (game, earlier clicks), in arrays padded to the most clicks and candidates."""
    game, earlier = np.ascontiguousarray(labelled.T)
    m = max(path.candidates.points.shape[1] for path in paths)
    clicks = np.full((len(paths), max(len(path.clicks) for path in paths), paths[0].clicks.shape[1]), np.nan)
    for own, path in zip(clicks, paths, strict=True):
        own[: len(path.clicks)] = path.clicks

    follows_click = np.array([path.candidates.pool is not None for path in paths])
    starts_layout = (np.diff(game, prepend=-1) != 0) | follows_click[game]
    layout = np.cumsum(starts_layout) - 1
    points = np.zeros((layout[-1] + 1, clicks.shape[2], m))
    cells, offered = np.full((len(points), clicks.shape[1]), -1), np.zeros((len(game), m), bool)
    for at, (place, n) in enumerate(labelled.tolist()):
        path = paths[place]
        own_points, own_offered = path.candidates.after(path.clicks[n - 1], path.clicks[n])
        offered[at, : len(own_offered)] = own_offered
        if starts_layout[at]:
            points[layout[at], :, : len(own_offered)] = own_points
            nearest, distance = nearest_candidates(own_points, path.clicks)
            if follows_click[place]:  # earlier clicks may lie far from every candidate
                nearest[:n][distance[:n] > path.candidates.cell_width] = -1
            cells[layout[at], : len(nearest)] = nearest
    chosen = cells[layout, earlier]
    offered[np.arange(len(game)), chosen] = True
    cell_width = np.array([path.candidates.cell_width for path in paths])
    return TwinDecisions(clicks, cell_width, points, cells, game, earlier, layout, chosen, offered)
