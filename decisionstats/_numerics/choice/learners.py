"""What the built-in learners believe about each option before each decision.

Each takes some games, with parameters for each, and fills `mean` and `sd` (decision, option) with
those games' decisions end to end.
"""

import math
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.choice.plays import PlayedGames
from decisionstats._numerics.compiled import fused
from decisionstats._numerics.gp.kernels import TINY, correlate


class _Process(NamedTuple):
    """Room for one game's process. The last four have a value a site."""

    sites: Floats  # (axis, site)
    site_of: Ints  # (click,)
    rows: Floats  # (click, site)
    of_scores: Floats
    of_ones: Floats
    variance: Floats
    squares: Floats


@fused
def _place_sites(points: Floats, clicks: Floats, cells: Ints, sites: Floats, site_of: Ints) -> int:
    """The sites are the options, then the clicks that lie on none. Returns their count."""
    axes, count = points.shape
    for axis in range(axes):
        for point in range(count):
            sites[axis, point] = points[axis, point]
    for click in range(len(clicks)):
        site_of[click] = cells[click]
        for axis in range(axes):
            sites[axis, count] = clicks[click, axis]
            if clicks[click, axis] != points[axis, cells[click]]:
                site_of[click] = count
        if site_of[click] == count:
            count += 1
    return count


def gaussian_process(
    plays: PlayedGames,
    games: Ints,
    kernel: int,
    length_scale: Floats,
    noise: Floats,
    power: Floats,
    mean: Floats,
    sd: Floats,
) -> None:
    """A process with mean 0 and variance 1."""
    _, axes, m = plays.points.shape
    longest = (plays.first_click[games + 1] - plays.first_click[games]).max()
    sites, rows = np.empty((axes, m + longest)), np.empty((longest, m + longest))
    process = _Process(sites, np.empty(longest, np.int64), rows, *np.empty((4, m + longest)))
    _update_process(plays, games, kernel, length_scale, noise, power, process, mean, sd)


@fused
def _update_process(
    plays: PlayedGames,
    games: Ints,
    kernel: int,
    length_scale: Floats,
    noise: Floats,
    power: Floats,
    process: _Process,
    mean: Floats,
    sd: Floats,
) -> None:
    """One click c at a time, with s = √(σ²[c] + noise) and the rows b₁, … of the earlier clicks:

        b = (k(c, ·) − Σ bⱼ[c] bⱼ) / s,   μ += b (y − μ[c]) / s,   σ² −= b².

    μ is linear in the scores, so a second μ for scores of 1 lets their shift change at no cost.
    """
    _, axes, m = plays.points.shape
    sites, site_of, rows, of_scores, of_ones, variance, squares = process
    done = 0
    for place in range(len(games)):
        game = games[place]
        first, end = plays.first_click[game], plays.first_click[game + 1]
        point_set, count, seen, rank, origin = -1, 0, 0, 0, 0.0
        per_length = 1 / length_scale[place] ** 2
        for decision in range(plays.first_decision[game], plays.first_decision[game + 1]):
            if plays.point_set[decision] != point_set:
                point_set, seen, rank, origin = plays.point_set[decision], 0, 0, plays.shift[decision]
                clicks, cells = plays.clicks[first:end], plays.cells[first:end]
                count = _place_sites(plays.points[point_set], clicks, cells, sites, site_of)
                for site in range(count):
                    of_scores[site], of_ones[site], variance[site] = 0.0, 0.0, 1.0
            for click in range(seen, plays.earlier[decision]):
                score, at, b = plays.scores[first + click], site_of[click], rows[rank]
                if math.isnan(score):
                    continue
                for site in range(count):
                    squares[site] = TINY
                for axis in range(axes):
                    clicked = sites[axis, at]
                    for site in range(count):
                        squares[site] += per_length * (sites[axis, site] - clicked) ** 2
                correlate(kernel, power[place], squares[:count], b)
                # Four rows at a time, which saves three quarters of the stores.
                for j in range(0, rank - 3, 4):
                    w0, w1, w2, w3 = rows[j, at], rows[j + 1, at], rows[j + 2, at], rows[j + 3, at]
                    b0, b1, b2, b3 = rows[j], rows[j + 1], rows[j + 2], rows[j + 3]
                    for site in range(count):
                        b[site] -= w0 * b0[site] + w1 * b1[site] + w2 * b2[site] + w3 * b3[site]
                for j in range(rank - rank % 4, rank):
                    w0, b0 = rows[j, at], rows[j]
                    for site in range(count):
                        b[site] -= w0 * b0[site]
                per_s = 1 / math.sqrt(max(variance[at], 0.0) + noise[place])
                score_error, one_error = (score - origin - of_scores[at]) * per_s, (1 - of_ones[at]) * per_s
                for site in range(count):
                    gain = b[site] * per_s
                    b[site] = gain
                    of_scores[site] += gain * score_error
                    of_ones[site] += gain * one_error
                    variance[site] -= gain * gain
                rank += 1
            seen = plays.earlier[decision]
            shift, scale = plays.shift[decision] - origin, plays.scale[decision]
            own_mean, own_sd = mean[done], sd[done]
            for option in range(m):
                own_mean[option] = (of_scores[option] - shift * of_ones[option]) * scale
                own_sd[option] = math.sqrt(max(variance[option], 0.0))
            done += 1


@fused
def mean_tracker(
    plays: PlayedGames,
    games: Ints,
    prior_variance: float,
    error_sd: Floats,
    drift: Floats,
    mean: Floats,
    sd: Floats,
) -> None:
    """For the chosen option, g = σ² / (σ² + error_sd²), μ += g (y − μ) and σ² ×= 1 − g.

    Then every σ² += drift². A game is replayed whenever the scores' shift or scale changes.
    """
    m = plays.points.shape[2]
    belief, variance, done = np.empty(m), np.empty(m), 0
    for place in range(len(games)):
        game, error, wander = games[place], error_sd[place] ** 2, drift[place] ** 2
        first, seen, shift, scale = plays.first_click[game], 0, math.nan, math.nan
        for decision in range(plays.first_decision[game], plays.first_decision[game + 1]):
            if plays.shift[decision] != shift or plays.scale[decision] != scale:
                seen, shift, scale = 0, plays.shift[decision], plays.scale[decision]
                for option in range(m):
                    belief[option], variance[option] = 0.0, prior_variance
            for click in range(first + seen, first + plays.earlier[decision]):
                score, chosen = (plays.scores[click] - shift) * scale, plays.cells[click]
                if not math.isnan(score):
                    gain = variance[chosen] / (variance[chosen] + error)
                    belief[chosen] += gain * (score - belief[chosen])
                    variance[chosen] = gain * error
                if wander > 0:
                    for option in range(m):
                        variance[option] += wander
            seen = plays.earlier[decision]
            for option in range(m):
                mean[done, option], sd[done, option] = belief[option], math.sqrt(variance[option])
            done += 1


@fused
def delta_rule(plays: PlayedGames, games: Ints, rate_gain: Floats, rate_loss: Floats, mean: Floats) -> None:
    """For the chosen option μ += rate · (y − μ), with one rate where y > μ and another elsewhere.

    A game is replayed whenever the scores' shift or scale changes.
    """
    m = plays.points.shape[2]
    belief, done = np.empty(m), 0
    for place in range(len(games)):
        game = games[place]
        first, seen, shift, scale = plays.first_click[game], 0, math.nan, math.nan
        for decision in range(plays.first_decision[game], plays.first_decision[game + 1]):
            if plays.shift[decision] != shift or plays.scale[decision] != scale:
                seen, shift, scale = 0, plays.shift[decision], plays.scale[decision]
                for option in range(m):
                    belief[option] = 0.0
            for click in range(first + seen, first + plays.earlier[decision]):
                error = (plays.scores[click] - shift) * scale - belief[plays.cells[click]]
                if not math.isnan(error):
                    rate = rate_gain[place] if error > 0 else rate_loss[place]
                    belief[plays.cells[click]] += rate * error
            seen = plays.earlier[decision]
            for option in range(m):
                mean[done, option] = belief[option]
            done += 1
