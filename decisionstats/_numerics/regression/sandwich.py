"""The CR2 cluster-robust covariance and its degrees of freedom, with no matrix of rows by rows.

Everything is in coordinates where the information Q'Q is the identity. Cluster g holds the share
H_g = Q_g'Q_g of it, whose eigenvalues λ are the cluster's leverages, and has the score u_g.

    V = Σ_g A_g u_g u_g' A_g      A_g = (I − H_g)^(−1/2), or 0 along a leverage of 1

V is unbiased if the rows are in truth independent (Bell and McCaffrey 2002). Under that working model,
the clusters' adjusted scores along the contrasts C have the covariances

    Ω_gg = C H_g C'      Ω_gh = −B_g B_h'      B_g = C A_g H_g

and these give the variance of V, hence its degrees of freedom (Pustejovsky and Tipton 2018).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints

# A leverage this near 1 is a direction that one cluster determines alone.
_SATURATED = 1 - 1e-6
_CELLS_AT_ONCE = 16_000_000
# Where the contrasts involve under 1 in this many clusters, B is computed for those alone.
_FEW = 8
MOST_JOINT_CELLS, MOST_JOINT_PRODUCTS = 5e7, 2e11


class _Batch(NamedTuple):
    """Clusters whose H_g = F_g'F_g have factors of one shape."""

    clusters: Ints
    factors: Floats  # (cluster, rank, coefficient): orthogonal rows of squared length λ
    inflations: Floats  # (cluster, rank): (1 − λ)^(−1/2), or 0 where λ = 1


@dataclass(frozen=True, eq=False)
class Leverages:
    """Each cluster's share of the information."""

    batches: tuple[_Batch, ...]

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return sum(len(batch.clusters) for batch in self.batches)

    def adjust(self, scores: Floats) -> Floats:
        """A_g u_g for each cluster, as u + F' diag((a − 1)/λ) F u, where a is the inflation."""
        adjusted = scores.copy()
        for clusters, factors, inflations in self.batches:
            gains = np.where(inflations > 0, inflations**2 / (1 + inflations), -1.0)
            along = np.einsum("grp,gp->gr", factors, scores[clusters])
            adjusted[clusters] += np.einsum("gr,grp->gp", gains * along, factors)
        return adjusted

    def unseen_directions(self) -> Floats:
        """Orthonormal rows, along each of which a single cluster has all the information.

        The cluster's residuals sum to 0 along these, so a sandwich sees no variance there.
        """
        return np.vstack([batch.factors[batch.inflations == 0] for batch in self.batches])

    def df(self, contrasts: Floats) -> Floats:
        """Bell and McCaffrey's degrees of freedom for each row: (Σ_g Ω_gg)² / Σ_gh Ω_gh²."""
        contrasts, df = _unit_rows(contrasts), np.empty(len(contrasts))
        ranks = sum(batch.inflations.size for batch in self.batches)
        at_once = max(1, _CELLS_AT_ONCE // max(ranks, self.n_clusters * contrasts.shape[1] // _FEW))
        for first in range(0, len(contrasts), at_once):
            projections = self._project(contrasts[first : first + at_once])
            own = np.concatenate([np.einsum("gcr,gcr->gc", part, part) for part in projections])
            squares = np.sum(own**2, axis=0)
            between = [_squares_between(b) for b in self._b_of_each(projections, squares)]
            with np.errstate(invalid="ignore"):
                df[first : first + at_once] = own.sum(axis=0) ** 2 / (squares + between)
        return df

    def joint_df(self, contrasts: Floats) -> float:
        """The degrees of freedom of the Wishart distribution with the mean and total variance of C V C'.

        With C scaled so that the mean is I, that is q(q + 1) / Σ_gh [tr(Ω_gh²) + tr(Ω_gh)²] for q rows.
        NaN if the sum would take too long.
        """
        (count, width), n_clusters = contrasts.shape, self.n_clusters
        cells = n_clusters * count * width
        if cells > MOST_JOINT_CELLS or cells * count * min(n_clusters, width) > MOST_JOINT_PRODUCTS:
            return np.nan
        projections = self._project(np.linalg.qr(_unit_rows(contrasts).T)[0].T)
        own = np.concatenate([part @ part.mT for part in projections])
        values, vectors = np.linalg.eigh(own.sum(axis=0))
        if values[0] < 1 - _SATURATED:
            return np.nan
        scaling = vectors / np.sqrt(values)
        own, b = scaling.T @ own @ scaling, scaling.T @ self._b(projections)
        all_pairs = np.sum(_small_product(*[b.reshape(n_clusters, -1)] * 2) ** 2)
        by_row = np.ascontiguousarray(b.transpose(1, 0, 2))
        for row in by_row:
            products = _small_product(row, by_row)
            all_pairs += np.sum(products * products.mT)
        between = max(all_pairs - _trace_terms(b @ b.mT), 0.0)
        return count * (count + 1) / (_trace_terms(own) + between)

    def _project(self, contrasts: Floats) -> list[Floats]:
        """C F_g' by (cluster, contrast, rank) for each batch; 0 along a leverage of 1."""
        projections = []
        for _, factors, inflations in self.batches:
            along = (factors.reshape(-1, factors.shape[2]) @ contrasts.T).reshape(*inflations.shape, -1)
            along[inflations == 0] = 0
            projections.append(along.mT)
        return projections

    def _b(self, projections: list[Floats]) -> Floats:
        """B by (cluster, contrast, coefficient)."""
        b, first = np.empty((self.n_clusters, projections[0].shape[1], self.batches[0].factors.shape[2])), 0
        for along, (clusters, factors, inflations) in zip(projections, self.batches, strict=True):
            np.matmul(along * inflations[:, None], factors, out=b[first : first + len(clusters)])
            first += len(clusters)
        return b

    def _b_of_each(self, projections: list[Floats], own_squares: Floats) -> Iterator[Floats]:
        """For each contrast, B by (cluster, coefficient), perhaps without the clusters that hardly matter."""
        count, width = len(own_squares), self.batches[0].factors.shape[2]
        if min(self.n_clusters, width) > 100:
            is_involved = self._involved(projections, own_squares)
            if is_involved.mean() < 1 / _FEW:
                yield from self._b_of_involved(projections, is_involved)
                return
        at_once = max(1, _CELLS_AT_ONCE // (self.n_clusters * width))
        for first in range(0, count, at_once):
            yield from self._b([along[:, first : first + at_once] for along in projections]).swapaxes(0, 1)

    def _involved(self, projections: list[Floats], own_squares: Floats) -> Bools:
        """By (contrast, cluster): all but those that together add under 2e-4 of Σ Ω_gg² to Σ Ω_gh².

        One level of a large factor involves few clusters. With 1,000 of each, this is five times as fast.
        """
        pairs = zip(projections, self.batches, strict=True)
        # |B_g|² = Σ (C F_g')² λ/(1 − λ)
        lengths = np.hstack(
            [np.einsum("gcr,gcr,gr->cg", a, a, batch.inflations**2 - 1) for a, batch in pairs]
        )
        order, is_involved = np.argsort(lengths), np.empty(lengths.shape, dtype=bool)
        sums = np.take_along_axis(lengths, order, axis=1).cumsum(axis=1)
        np.put_along_axis(is_involved, order, sums * sums[:, -1:] > 1e-4 * own_squares[:, None], axis=1)
        return is_involved

    def _b_of_involved(self, projections: list[Floats], is_involved: Bools) -> list[Floats]:
        places = np.cumsum(is_involved).reshape(is_involved.shape) - 1
        b, cluster = np.empty((is_involved.sum(), self.batches[0].factors.shape[2])), 0
        for alongs, batch in zip(projections, self.batches, strict=True):
            for along, factor, inflation in zip(alongs, batch.factors, batch.inflations, strict=True):
                if (wanted := np.flatnonzero(is_involved[:, cluster])).size:
                    b[places[wanted, cluster]] = along[wanted] * inflation @ factor
                cluster += 1
        return np.split(b, places[:-1, -1] + 1)


def find_leverages(q: Floats, clusters: Ints) -> Leverages:
    """Decompose each cluster's rows of Q, through the smaller of Q_g'Q_g and Q_g Q_g'."""
    order, sizes, width = np.argsort(clusters, kind="stable"), np.bincount(clusters), q.shape[1]
    ends, ranks, batches = np.cumsum(sizes), np.minimum(sizes, width), []
    for rank in np.unique(ranks):
        members = np.flatnonzero(ranks == rank)
        if rank < width:
            rows = q[order[ends[members, None] - np.arange(1, rank + 1)]]
            leverages, vectors = np.linalg.eigh(rows @ rows.mT)
            factors = vectors.mT @ rows
        else:
            parts = (q[order[ends[member] - sizes[member] : ends[member]]] for member in members)
            leverages, vectors = np.linalg.eigh(np.array([rows.T @ rows for rows in parts]))
            factors = np.ascontiguousarray(vectors.mT) * np.sqrt(leverages.clip(0))[:, :, None]
        inflations = np.where(leverages < _SATURATED, (1 - leverages.clip(0, _SATURATED)) ** -0.5, 0.0)
        batches.append(_Batch(members, factors, inflations))
    return Leverages(tuple(batches))


def _unit_rows(contrasts: Floats) -> Floats:
    lengths = np.linalg.norm(contrasts, axis=1, keepdims=True)
    return contrasts / np.where(lengths > 0, lengths, 1.0)


def _small_product(one: Floats, other: Floats) -> Floats:
    """The smaller of AB' and A'B, whose squares have the same trace."""
    return one @ other.mT if one.shape[0] <= one.shape[1] else one.T @ other


def _trace_terms(blocks: Floats) -> float:
    """Σ tr(Ω²) + tr(Ω)² over symmetric blocks."""
    return np.sum(blocks**2) + np.sum(np.trace(blocks, axis1=1, axis2=2) ** 2)


def _squares_between(b: Floats) -> float:
    """Σ (b_g·b_h)² over g ≠ h."""
    lengths = np.einsum("gp,gp->g", b, b)
    return max(np.sum(_small_product(b, b) ** 2) - lengths @ lengths, 0.0)
