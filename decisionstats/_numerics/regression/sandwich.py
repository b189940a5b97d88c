"""The CR2 cluster-robust covariance and its degrees of freedom, with no matrix of rows by rows.

Everything is in coordinates where the information Q'Q is the identity. Cluster g holds the share
H_g = Q_g'Q_g of it, whose eigenvalues λ are the cluster's leverages, and has the score u_g.

    V = Σ_g A_g u_g u_g' A_g      A_g = (I − H_g)^(−1/2), or 0 along a leverage of 1

V is unbiased if the rows are in truth independent (Bell and McCaffrey 2002). Under that working model,
the clusters' adjusted scores along the contrasts C have the covariances

    Ω_gg = C H_g C'      Ω_gh = −B_g B_h'      B_g = C A_g H_g

and these give the variance of V, hence its degrees of freedom (Pustejovsky and Tipton 2018).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints

# A leverage this near 1 is a direction that one cluster determines alone.
_SATURATED = 1 - 1e-6
_CELLS_AT_ONCE = 16_000_000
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
        at_once = max(1, _CELLS_AT_ONCE // (self.n_clusters * contrasts.shape[1]))
        for first in range(0, len(contrasts), at_once):
            projections, b = self._project(contrasts[first : first + at_once])
            own = np.concatenate([np.sum(part**2, axis=2) for part in projections])
            for place in range(own.shape[1]):
                squares = own[:, place] @ own[:, place]
                between = _squares_between(b[:, place], squares)
                with np.errstate(invalid="ignore"):
                    df[first + place] = own[:, place].sum() ** 2 / (squares + between)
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
        projections, b = self._project(np.linalg.qr(_unit_rows(contrasts).T)[0].T)
        own = np.concatenate([part @ part.mT for part in projections])
        values, vectors = np.linalg.eigh(own.sum(axis=0))
        if values[0] < 1 - _SATURATED:
            return np.nan
        scaling = vectors / np.sqrt(values)
        own, b = scaling.T @ own @ scaling, scaling.T @ b
        all_pairs = np.sum(_small_product(*[b.reshape(n_clusters, -1)] * 2) ** 2)
        by_row = np.ascontiguousarray(b.transpose(1, 0, 2))
        for row in by_row:
            products = _small_product(row, by_row)
            all_pairs += np.sum(products * products.mT)
        between = max(all_pairs - _trace_terms(b @ b.mT), 0.0)
        return count * (count + 1) / (_trace_terms(own) + between)

    def _project(self, contrasts: Floats) -> tuple[list[Floats], Floats]:
        """C F_g' by (cluster, contrast, rank) for each batch, and B by (cluster, contrast, coefficient)."""
        projections, b, first = [], np.empty((self.n_clusters, *contrasts.shape)), 0
        for clusters, factors, inflations in self.batches:
            flat = factors.reshape(-1, factors.shape[2]) @ contrasts.T
            along = np.where(inflations[:, :, None] > 0, flat.reshape(*inflations.shape, -1), 0.0).mT
            np.matmul(along * inflations[:, None], factors, out=b[first : first + len(clusters)])
            projections.append(along)
            first += len(clusters)
        return projections, b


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


def _squares_between(b: Floats, own_squares: float) -> float:
    """Σ (b_g·b_h)² over g ≠ h.

    One level of a large factor involves few clusters. Those that together add under 2e-4 of `own_squares`
    are left out, which is three times as fast with 1,000 levels and 1,000 clusters.
    """
    lengths = np.einsum("gp,gp->g", b, b)
    if min(b.shape) > 100:
        order = np.argsort(lengths)
        kept = order[np.cumsum(lengths[order]) * lengths.sum() > 1e-4 * own_squares]
        b, lengths = b[kept], lengths[kept]
    return max(np.sum(_small_product(b, b) ** 2) - lengths @ lengths, 0.0)
