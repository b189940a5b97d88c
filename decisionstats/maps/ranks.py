"""The 1-DOSE: strategies ranked by how common their decisions are, and decisions by their strategy."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.maps.medoids import SPAN_MARGIN
from decisionstats.dataset.schema import DIMS
from decisionstats.maps.curve import MapCurve
from decisionstats.maps.shares import Shares
from decisionstats.maps.strategies import People, Strategies, cluster_people

SAME_SCORE = 1e-9


class Ranking(NamedTuple):
    """A map's strategies, pooled ones first, with each one's score Σ φ over its decisions."""

    curve: MapCurve
    pooled: Strategies
    scores: Floats
    pooled_first: bool

    def ranks(self, scores: Floats, is_pooled: Bools) -> Ints:
        """One more than the number of the map's strategies that come before each of the given ones."""
        if not self.pooled_first:
            return 1 + _count_above(self.scores, scores)
        pooled, own = np.split(self.scores, [self.pooled.sizes.size])
        return 1 + np.where(is_pooled, _count_above(pooled, scores), pooled.size + _count_above(own, scores))


def score(curve: MapCurve, strategies: Strategies) -> Floats:
    """Σ φ over each strategy's decisions."""
    return strategies.runs.totals(curve(strategies.runs.values))


def strategy_table(ranking: Ranking, own: Strategies, names: pd.Index) -> pd.DataFrame:
    """One row a strategy, numbered in order of score, pooled ones in the first rows."""
    parts = (ranking.pooled, own)
    is_pooled = np.arange(ranking.scores.size) < ranking.pooled.sizes.size
    number = np.empty(is_pooled.size, np.int64)
    number[np.argsort(-ranking.scores, kind="stable")] = np.arange(1, number.size + 1)
    center, scale, dof = np.concatenate([part.shapes for part in parts]).T
    return pd.DataFrame(
        {
            "strategy": number,
            "rank": ranking.ranks(ranking.scores, is_pooled),
            "score": ranking.scores,
            "pooled": is_pooled,
            "user": np.append(np.full(is_pooled.sum(), None), names.to_numpy(object)[own.owner]),
            "n_decisions": np.concatenate([part.sizes for part in parts]),
            "low": np.concatenate([part.low for part in parts]),
            "high": np.concatenate([part.high for part in parts]),
            "center": center,
            "scale": scale,
            "dof": dof,
            "tolerance": np.concatenate([part.tolerance for part in parts]),
        }
    )


def rank_members(table: pd.DataFrame, pooled: Strategies, shares: Shares, people: People) -> pd.DataFrame:
    """The strategy and rank of each decision that the map was made from."""
    in_pool = np.searchsorted(pooled.low, people.values, side="right") - 1
    row = np.where(people.own_strategy < 0, in_pool, pooled.sizes.size + people.own_strategy)
    return _by_decision(shares, table["strategy"].to_numpy()[row], table["rank"].to_numpy()[row])


def rank_newcomers(table: pd.DataFrame, ranking: Ranking, shares: Shares, min_scale: float) -> pd.DataFrame:
    """Rank other people's decisions on a map that stays as it is.

    A one-value cluster joins the pooled strategy that can take it. Any other cluster is a strategy of its
    own, with the rank that its score would have.
    """
    people = cluster_people(shares.person, shares.values, min_scale)
    is_lone = people.own_strategy < 0
    repeats = pd.Series(people.values).groupby([shares.person, people.values]).transform("size").to_numpy()
    scores = repeats * ranking.curve(people.values)
    scores[~is_lone] = score(ranking.curve, people.own)[people.own_strategy[~is_lone]]
    host = np.where(is_lone, _pooled_host(ranking.pooled, people.values), -1)
    has_host = host >= 0
    scores[has_host] = ranking.scores[host[has_host]]
    strategy = pd.Series(table["strategy"].to_numpy()[host], dtype="Int64").where(has_host)
    return _by_decision(shares, strategy, ranking.ranks(scores, has_host))


def by_person(decisions: pd.DataFrame) -> pd.DataFrame:
    """Each person's sum and mean of ranks."""
    ranks = decisions.groupby("user", sort=False, observed=True)["rank"]
    return ranks.agg(n_decisions="size", rank_sum="sum", mean_rank="mean").reset_index()


def _pooled_host(pooled: Strategies, values: Floats) -> Ints:
    """The nearer of the two pooled strategies around each value that stays within its tolerance, or -1."""
    if not pooled.sizes.size:
        return np.full(values.size, -1)
    below = np.searchsorted(pooled.low, values, side="right") - 1
    around = np.clip([below, below + 1], 0, pooled.sizes.size - 1)
    low, high = pooled.low[around], pooled.high[around]
    fits = np.maximum(high, values) - np.minimum(low, values) < pooled.tolerance[around] - SPAN_MARGIN
    gaps = np.where(fits, np.abs(values - np.clip(values, low, high)), np.inf)
    return np.where(fits.any(axis=0), around[gaps.argmin(axis=0), np.arange(values.size)], -1)


def _count_above(among: Floats, scores: Floats) -> Ints:
    return among.size - np.searchsorted(np.sort(among), scores * (1 + SAME_SCORE), side="right")


def _by_decision(shares: Shares, strategy: Ints | pd.Series, ranks: Ints) -> pd.DataFrame:
    rows = shares.rows[[dim for dim in DIMS if dim in shares.rows]]
    return rows.assign(**{shares.variable: shares.values}).assign(strategy=strategy, rank=ranks)
