"""The conditional logit with a lapse: P(option) = (1 − ε) · softmax(u) + ε/m, over the m offered options.

A term's value is a column times, perhaps, one of a learner's beliefs, and u is the terms' weighted sum.
Derivatives in a learner's parameters are central differences of its beliefs, so any learner has them.
"""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.choice.newton import find_peaks
from decisionstats._numerics.choice.softmax import add_products, centre, softmax, summing

# The options taken at a time: their columns stay in the processor's cache.
BLOCK = 512
# The same for the options whose beliefs are held at a time.
CHUNK = 40_000
# Balances truncation, of about NUDGE², against rounding in the second differences.
NUDGE = 1e-3
NONE = -1


class Decisions(NamedTuple):
    """Games' decisions. A row is one option of one decision: row = decision · options + option."""

    first: Ints  # each game's first decision, then the count of all
    options: int
    chosen: Ints
    offered: Bools  # (row,)
    columns: Floats  # (column, row)
    column_of: Ints  # each term's column, or NONE for 1
    belief_of: Ints  # each term's belief, or NONE for 1


class Scores(NamedTuple):
    """One row a game. The parameters are the weights, the learner's, and logit ε."""

    loglik: Floats
    gradient: Floats  # (game, parameter)
    information: Floats  # (game, parameter, parameter)


class Softmax(NamedTuple):
    """Some decisions, end to end."""

    utility: Floats  # (row,)
    p: Floats  # (row,), without the lapse
    loglik: Floats  # (decision,), with it


class _Block(NamedTuple):
    """Room for the decisions that are taken at a time."""

    x: Floats  # (weight or learner's parameter, row)
    mass: Floats  # (row,)
    ones: Floats  # (row,)
    no_lapse: Floats  # (decision,)


class LogitFit(NamedTuple):
    """`probabilities` is (decision, option)."""

    weights: Floats
    probabilities: Floats
    loglik: float
    converged: bool


def nudges(count: int) -> Floats:
    """Where `count` parameters of a learner are tried: as they are, each up and down, and each pair up."""
    unit = NUDGE * np.eye(count)
    singles = [sign * step for step in unit for sign in (1, -1)]
    return np.array([np.zeros(count), *singles, *(a + b for a, b in itertools.combinations(unit, 2))])


def score_games(
    decisions: Decisions,
    games: Ints,
    weights: Floats,
    lapse: Floats,
    believe: Callable[[slice], Floats] | None = None,
    nudged: int = 0,
    derivatives: bool = True,
    kept: Softmax | None = None,
) -> Scores:
    """Score each of `games` at its own (game, term) `weights` and `lapse`, and fill `kept` if it is given.

    For a slice of `games`, `believe` gives (nudge, belief, row) at the `nudges` of `nudged` parameters.
    """
    m, terms = decisions.options, weights.shape[1]
    at_a_time, size = max(BLOCK // m, 1), terms + nudged + 1 if derivatives else 0
    rows = at_a_time * m
    block = _Block(np.empty((terms + nudged, rows)), np.empty(rows), np.ones(rows), np.empty(at_a_time))
    found = kept or Softmax(np.empty(rows), np.empty(rows), np.empty(at_a_time))
    scores = Scores(np.zeros(len(games)), np.zeros((len(games), size)), np.zeros((len(games), size, size)))
    residuals = np.zeros((len(games), len(nudges(nudged)) if nudged else 0, terms))
    parts = [slice(None)]
    if believe is not None and kept is None:
        sizes = m * (decisions.first[games + 1] - decisions.first[games])
        starts = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // CHUNK, prepend=-1)).tolist()
        parts = [slice(*ends) for ends in itertools.pairwise([*starts, len(games)])]
    for part in parts:
        beliefs = np.empty((0, 0, 0)) if believe is None else believe(part)
        totals = Scores(*(total[part] for total in scores))
        inputs = decisions, games[part], weights[part], lapse[part], beliefs, nudged, derivatives
        _score(*inputs, block, found, kept is not None, totals, residuals[part])
    scores.information[:] += np.tril(scores.information, -1).transpose(0, 2, 1)
    if nudged:
        _add_bending(scores.information, residuals, weights, nudged)
    return scores


def softmax_of(
    decisions: Decisions, weights: Floats, lapse: Floats, believe: Callable[[slice], Floats] | None = None
) -> Softmax:
    """Of every decision of every game."""
    rows, games = len(decisions.offered), np.arange(len(weights))
    found = Softmax(np.empty(rows), np.empty(rows), np.empty(len(decisions.chosen)))
    score_games(decisions, games, weights, lapse, believe, derivatives=False, kept=found)
    return found


def _add_bending(information: Floats, residuals: Floats, weights: Floats, nudged: int) -> None:
    """Subtract Σ (y − p) ∂²u, which is 0 but for a learner. `residuals` is Σ (y − p) x at each nudge."""
    terms = weights.shape[1]
    utility = (residuals * weights[:, None]).sum(axis=2)
    here, up, down = utility[:, 0], utility[:, 1::2], utility[:, 2::2]
    for i in range(nudged):
        with_weights = (residuals[:, 1 + 2 * i] - residuals[:, 2 + 2 * i]) / (2 * NUDGE)
        information[:, terms + i, :terms] -= with_weights
        information[:, :terms, terms + i] -= with_weights
        information[:, terms + i, terms + i] -= (up[:, i] - 2 * here + down[:, i]) / NUDGE**2
    for both_up, (i, j) in enumerate(itertools.combinations(range(nudged), 2), 1 + 2 * nudged):
        mixed = (utility[:, both_up] - up[:, i] - up[:, j] + here) / NUDGE**2
        information[:, terms + i, terms + j] -= mixed
        information[:, terms + j, terms + i] -= mixed


@summing
def _score(
    decisions: Decisions,
    games: Ints,
    weights: Floats,
    lapses: Floats,
    beliefs: Floats,
    nudged: int,
    derivatives: bool,
    block: _Block,
    found: Softmax,
    keep: bool,
    scores: Scores,
    residuals: Floats,
) -> None:
    """With x = ∂u/∂θ, d = x(chosen) − Σ p·x, and r = (1 − ε) p(chosen) / P the chance of no lapse:

    ∇ℓ = r·d,  −∇²ℓ = r·Cov(x) − r(1 − r)·ddᵀ;  for a = logit ε,
    ∂ℓ/∂a = 1 − r − ε,  −∂²ℓ/∂a² = ε(1 − ε) − r(1 − r),  −∂∇ℓ/∂a = r(1 − r)·d.

    Only the lower triangle of the information is filled. With `keep`, `found` has room for all decisions.
    """
    m, terms = decisions.options, weights.shape[1]
    x, mass, ones, no_lapse = block
    slopes, at_a_time = len(x), len(no_lapse)
    done = 0
    for place in range(len(games)):
        end, lapse = decisions.first[games[place] + 1], lapses[place]
        gradient, information = scores.gradient[place], scores.information[place]
        for first in range(decisions.first[games[place]], end, at_a_time):
            count = min(at_a_time, end - first)
            rows, stored, own = count * m, first * m, done * m
            chosen, offered = decisions.chosen[first : first + count], decisions.offered[stored:]
            at = done if keep else 0
            utility, p, loglik = found.utility[at * m :], found.p[at * m :], found.loglik[at:]
            done += count

            for row in range(rows):
                utility[row] = 0.0
            for i in range(terms, slopes):
                for row in range(rows):
                    x[i, row] = 0.0
            for term in range(terms):
                stored_at, belief = decisions.column_of[term], decisions.belief_of[term]
                column = ones if stored_at == NONE else decisions.columns[stored_at, stored:]
                factor = ones if belief == NONE else beliefs[0, belief, own:]
                weight, value = weights[place, term], x[term]
                for row in range(rows):
                    value[row] = column[row] * factor[row]
                    utility[row] += weight * value[row]
                for i in range(0 if belief == NONE else nudged):
                    up, down = beliefs[1 + 2 * i, belief, own:], beliefs[2 + 2 * i, belief, own:]
                    slope = x[terms + i]
                    for row in range(rows):
                        slope[row] += weight / (2 * NUDGE) * column[row] * (up[row] - down[row])

            softmax(utility, offered, chosen, m, p, loglik)
            for decision in range(count):
                no_lapse[decision] = 1.0
                if lapse > 0:
                    on_offer, n_offered = offered[decision * m :], 0
                    for option in range(m):
                        n_offered += on_offer[option]
                    attentive = (1 - lapse) * p[decision * m + chosen[decision]]
                    loglik[decision] = math.log(attentive + lapse / n_offered)
                    no_lapse[decision] = attentive / (attentive + lapse / n_offered)
                scores.loglik[place] += loglik[decision]
            if not derivatives:
                continue

            for i in range(slopes):
                centre(x[i], p, count, m)
            for decision in range(count):
                r, own_mass, own_p = no_lapse[decision], mass[decision * m :], p[decision * m :]
                for option in range(m):
                    own_mass[option] = r * own_p[option]
                choice = decision * m + chosen[decision]
                for i in range(slopes):
                    d = x[i, choice]
                    gradient[i] += r * d
                    information[slopes, i] += r * (1 - r) * d
                    for j in range(i + 1):
                        information[i, j] -= r * (1 - r) * d * x[j, choice]
                gradient[slopes] += 1 - r - lapse
                information[slopes, slopes] += lapse * (1 - lapse) - r * (1 - r)
            add_products(x, slopes, mass, rows, information)

            for decision in range(count):
                mass[decision * m + chosen[decision]] -= no_lapse[decision]
            for term in range(terms if nudged > 0 else 0):
                stored_at, belief = decisions.column_of[term], decisions.belief_of[term]
                column = ones if stored_at == NONE else decisions.columns[stored_at, stored:]
                for nudge in range(0 if belief == NONE else len(beliefs)):
                    factor, total = beliefs[nudge, belief, own:], 0.0
                    for row in range(rows):
                        total += mass[row] * column[row] * factor[row]
                    residuals[place, nudge, term] -= total


def fit_logit(
    columns: Floats,
    chosen: Ints,
    offered: Bools | None,
    prior_sd: float,
    start: Floats,
    tolerance: float = 1e-10,
) -> LogitFit:
    """The peak of a conditional logit with no lapse, under independent normal priors with mean 0.

    `columns` is (term, decision, option) and finite, even where an option is not `offered`
    (decision, option). It is not copied if it is C-contiguous.
    """
    terms, count, options = columns.shape
    decisions = Decisions(
        first=np.array([0, count]),
        options=options,
        chosen=np.ascontiguousarray(chosen, dtype=np.int64),
        offered=np.ones(count * options, bool) if offered is None else np.ravel(offered),
        columns=np.ascontiguousarray(columns, dtype=float).reshape(terms, count * options),
        column_of=np.arange(terms),
        belief_of=np.full(terms, NONE),
    )
    game, no_lapse = np.zeros(1, np.int64), np.zeros(1)

    def evaluate(_: Ints, weights: Floats) -> tuple[Floats, Floats, Floats]:
        scores = score_games(decisions, game, weights, no_lapse)
        return scores.loglik, scores.gradient[:, :terms], scores.information[:, :terms, :terms]

    precision = np.eye(terms) / prior_sd**2
    peak = find_peaks(evaluate, np.asarray(start)[None], np.zeros(terms), precision, tolerance)
    p = softmax_of(decisions, peak.parameters, no_lapse).p
    return LogitFit(
        peak.parameters[0], p.reshape(count, options), float(peak.loglik[0]), bool(peak.converged[0])
    )
