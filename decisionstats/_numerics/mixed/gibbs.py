"""A collapsed Gibbs sampler for logistic and linear mixed models.

Write u for the group effects and coefficients, M = [Z X] for their columns and P(θ) for their precision a
priori. Given a weight for each row, u is normal with precision Q = M'WM + P(θ) = LL' and mean Q⁻¹h.

    logistic   W = diag(ω), with ω ~ PG(1, η)      h = M'(y − ½ − ω·offset)
    linear     W = I / σ²                          h = M'(y − offset) / σ²

One step draws ω, then θ with u integrated out, then all of u at once. As θ never conditions on u, an SD near
0 mixes as well as any other.

θ lists, for each group term, the square roots of its SDs and then its canonical partial correlations, and
then √σ if the model is linear. All are close to normal a posteriori, which suits a random walk.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints, Seed
from decisionstats._numerics.compiled import announce_compilation, compiled
from decisionstats._numerics.mixed.polya_gamma import draw_polya_gamma
from decisionstats._numerics.mixed.sparse_cholesky import (
    cross_product,
    factorize,
    multiply,
    multiply_transposed,
    solve_lower,
    solve_upper,
)
from decisionstats._numerics.mixed.sparse_pattern import Pattern
from decisionstats._numerics.threads import map_threads, with_progress

# u lands on the far side of its conditional mean (Adler's over-relaxation), which offsets the positive
# autocorrelation that ω brings. A linear model has no ω, and draws u afresh.
RELAXATION = -0.7
TARGET_ACCEPTANCE = 0.3
ROWS_A_TASK = 3_000_000


class Model(NamedTuple):
    """η = offset + z·b + x·β, with β ~ Normal(0, 1): the caller scales x to its prior.

    y ~ Normal(η, σ²) if `is_linear`, and otherwise Bernoulli(expit(η)).
    """

    pattern: Pattern
    z: Floats
    x: Floats
    offset: Floats
    y: Floats
    is_linear: bool
    widths: Ints  # each group term's number of effects
    levels: Ints  # and of levels
    places: Ints  # where each group term's part of θ starts, and after them the place of √σ
    sd_scales: Floats  # for each θ: the half-normal scale of an SD, and 0 for a correlation
    beta_shapes: Floats  # for each θ: a partial correlation has the density (1 − r²)^(shape − 1)


class _Chain(NamedTuple):
    unknown: Floats  # u
    theta: Floats
    step_sizes: Floats
    kept_unknown: Floats
    kept_theta: Floats


class _Sums(NamedTuple):
    """All that θ and u need of the rows. For a linear model, as if σ were 1."""

    cross_product: Floats  # M'WM
    right_side: Floats  # h
    squares: float  # ‖y − offset‖², for a linear model


class _Conditional(NamedTuple):
    """The distribution of u at one θ."""

    log_density: float  # of that θ
    factor: Floats  # L
    whitened_mean: Floats  # L⁻¹h


def theta_places(widths: Sequence[int]) -> Ints:
    """Where each group term's part of θ starts, and where the last one ends."""
    return np.cumsum([0, *(width * (width + 1) // 2 for width in widths)])


@compiled
def _covariance_root(theta: Floats, width: int) -> Floats:
    """The Cholesky factor R of the covariance of the group term whose values lead `theta`.

    With partial correlations r: R[i, j] = sd[i] · r[i, j] · Π_{k<j} √(1 − r[i, k]²), where r[i, i] = 1.
    """
    root = np.zeros((width, width))
    place = width
    for row in range(width):
        remaining_sd = theta[row] ** 2
        for column in range(row):
            root[row, column] = theta[place] * remaining_sd
            remaining_sd *= math.sqrt(1 - theta[place] ** 2)
            place += 1
        root[row, row] = remaining_sd
    return root


@compiled
def _lower_inverse(root: Floats) -> Floats:
    """R⁻¹ for a lower triangular R, by forward substitution."""
    inverse = np.zeros(root.shape)
    for row in range(len(root)):
        inverse[row, row] = 1 / root[row, row]
        for column in range(row):
            for k in range(column, row):
                inverse[row, column] -= root[row, k] * inverse[k, column] / root[row, row]
    return inverse


@compiled
def _log_prior(model: Model, theta: Floats) -> float:
    """Σ log t − (t²/scale)²/2 over the roots t of half-normal SDs, plus Σ (shape − 1) log(1 − r²)."""
    total = 0.0
    for j in range(len(theta)):
        is_sd = model.sd_scales[j] > 0
        if is_sd and theta[j] > 0:
            total += math.log(theta[j]) - (theta[j] ** 2 / model.sd_scales[j]) ** 2 / 2
        elif not is_sd and abs(theta[j]) < 1:
            total += (model.beta_shapes[j] - 1) * math.log(1 - theta[j] ** 2)
        else:
            return -np.inf
    return total


@compiled
def _add_prior_precision(model: Model, theta: Floats, entries: Floats) -> float:
    """Add P(θ) to the entries, and return ½ log|P|. P has Σ⁻¹ = R⁻ᵀR⁻¹ for each level, and 1 for each β."""
    diagonals, half_log_determinant = model.pattern.starts, 0.0
    for term in range(len(model.widths)):
        width = model.widths[term]
        inverse = _lower_inverse(_covariance_root(theta[model.places[term] :], width))
        for a in range(width):
            half_log_determinant += model.levels[term] * math.log(inverse[a, a])
            for b in range(a, width):
                precision = 0.0
                for k in range(b, width):
                    precision += inverse[k, a] * inverse[k, b]
                for level in range(model.levels[term]):
                    column = model.pattern.firsts[term] + level * width + a
                    entries[diagonals[column] + b - a] += precision
    size = len(diagonals) - 1
    for column in range(size - model.x.shape[1], size):
        entries[diagonals[column]] += 1
    return half_log_determinant


@compiled
def _conditional(model: Model, theta: Floats, sums: _Sums) -> _Conditional:
    """log p(θ | ω, y) = log p(θ) + ½ log|P| − log|L| + ½‖L⁻¹h‖², up to a constant.

    A linear model adds −n log σ − ‖y − offset‖² / 2σ².
    """
    log_density, factor, right_side = _log_prior(model, theta), sums.cross_product.copy(), sums.right_side
    if log_density == -np.inf:
        return _Conditional(log_density, factor, right_side)
    if model.is_linear:
        variance = theta[model.places[len(model.widths)]] ** 4
        log_density -= (len(model.y) * math.log(variance) + sums.squares / variance) / 2
        right_side = right_side.copy()
        for values in (factor, right_side):
            for k in range(len(values)):
                values[k] /= variance
    log_density += _add_prior_precision(model, theta, factor)
    factorize(model.pattern, factor)
    whitened_mean = solve_lower(model.pattern, factor, right_side)
    for column in range(len(whitened_mean)):
        log_density += whitened_mean[column] ** 2 / 2 - math.log(factor[model.pattern.starts[column]])
    return _Conditional(log_density, factor, whitened_mean)


@compiled
def _sums(model: Model, unknown: Floats, rng: np.random.Generator) -> _Sums:
    """M'WM and h. A logistic model first draws ω ~ PG(1, η)."""
    working, squares = np.empty(len(model.y)), 0.0
    if model.is_linear:
        weights = np.empty(len(model.y))
        for i in range(len(working)):
            weights[i], working[i] = 1.0, model.y[i] - model.offset[i]
            squares += working[i] ** 2
    else:
        weights = draw_polya_gamma(multiply(model.pattern, model.z, model.x, unknown, model.offset), rng)
        for i in range(len(working)):
            working[i] = model.y[i] - 0.5 - weights[i] * model.offset[i]
    return _Sums(
        cross_product(model.pattern, model.z, model.x, weights),
        multiply_transposed(model.pattern, model.z, model.x, working),
        squares,
    )


@compiled
def _relaxed_noise(model: Model, unknown: Floats, given: _Conditional, rng: np.random.Generator) -> Floats:
    """e′ = αe + √(1 − α²)·Normal(0, 1) for e = L'u − L⁻¹h.

    e is standard normal whatever θ is, so it can be carried across a change of θ.
    """
    relaxation = 0.0 if model.is_linear else RELAXATION
    pattern, noise = model.pattern, np.empty(len(unknown))
    for column in range(len(unknown)):
        present = -given.whitened_mean[column]
        for k in range(pattern.starts[column], pattern.starts[column + 1]):
            present += given.factor[k] * unknown[pattern.rows[k]]
        noise[column] = relaxation * present + math.sqrt(1 - relaxation**2) * rng.standard_normal()
    return noise


@compiled
def _step(
    model: Model, chain: _Chain, sums: _Sums, sweeps: int, adaptation: float, rng: np.random.Generator
) -> None:
    """Metropolis moves of each θ in turn, and then u = L⁻ᵀ(L⁻¹h + e′)."""
    theta = chain.theta
    current = _conditional(model, theta, sums)
    whitened = _relaxed_noise(model, chain.unknown, current, rng)
    for _ in range(sweeps):
        for j in range(len(theta)):
            before = theta[j]
            # Two humps waste no proposals on tiny moves (Yang and Rodríguez's Bactrian kernel).
            jump = 0.3 * rng.standard_normal() + (1.0 if rng.random() < 0.5 else -1.0)
            theta[j] += chain.step_sizes[j] * jump
            proposed = _conditional(model, theta, sums)
            if current.log_density - proposed.log_density < rng.standard_exponential():
                current = proposed
                chain.step_sizes[j] *= math.exp(adaptation * (1 - TARGET_ACCEPTANCE))
            else:
                theta[j] = before
                chain.step_sizes[j] *= math.exp(-adaptation * TARGET_ACCEPTANCE)
    for column in range(len(whitened)):
        whitened[column] += current.whitened_mean[column]
    _copy(solve_upper(model.pattern, current.factor, whitened), chain.unknown)


@compiled
def _copy(source: Floats, target: Floats) -> None:
    """Assigning to a slice does the same, but takes numba seconds to compile."""
    for j in range(len(source)):
        target[j] = source[j]


@compiled
def _advance(
    model: Model, chain: _Chain, first: int, end: int, warmup: int, sweeps: int, rng: np.random.Generator
) -> None:
    """Take these steps. During warm-up the step sizes adapt, ever more slowly; after it, draws are kept."""
    sums = _sums(model, chain.unknown, rng)
    for step in range(first, end):
        if step > first and not model.is_linear:
            sums = _sums(model, chain.unknown, rng)
        _step(model, chain, sums, sweeps, 1 / math.sqrt(step + 4) if step < warmup else 0.0, rng)
        if step >= warmup:
            _copy(chain.unknown, chain.kept_unknown[step - warmup])
            _copy(chain.theta, chain.kept_theta[step - warmup])


def _sweeps(model: Model) -> int:
    """As many sweeps over θ as cost about one pass over the rows, within limits."""
    factoring = np.sum(np.diff(model.pattern.starts) ** 2 + 40) * max(1, len(model.sd_scales))
    return int(np.clip(60 * len(model.y) / factoring, 2, 4))


def sample(
    model: Model, chains: int, warmup: int, draws: int, rng: Seed, workers: int | None
) -> tuple[Floats, Floats]:
    """Draws of the unknowns and of θ, by (draw, parameter), one chain after another."""
    size, count = len(model.pattern.starts) - 1, len(model.sd_scales)
    unknowns, thetas = np.empty((chains, draws, size)), np.empty((chains, draws, count))
    generators = np.random.default_rng(rng).spawn(chains)
    states = []
    for generator, kept_unknown, kept_theta in zip(generators, unknowns, thetas, strict=True):
        # Chains start far apart, so that R-hat can tell whether they meet.
        start = np.zeros(size)
        start[size - model.x.shape[1] :] = generator.uniform(-0.5, 0.5, model.x.shape[1])
        roots = np.sqrt(model.sd_scales * generator.uniform(0.05, 1, count))
        theta = np.where(model.sd_scales > 0, roots, generator.uniform(-0.5, 0.5, count))
        step_sizes = 0.2 * np.where(model.sd_scales > 0, np.sqrt(model.sd_scales), 1)
        states.append(_Chain(start, theta, step_sizes, kept_unknown, kept_theta))
    sweeps, total = _sweeps(model), warmup + draws
    length = max(1, ROWS_A_TASK // (len(model.y) + len(model.pattern.rows)))

    def advance(task: tuple[int, int]) -> None:
        chain, first = task
        _advance(model, states[chain], first, min(first + length, total), warmup, sweeps, generators[chain])

    firsts = range(0, total, length)
    for first in with_progress(firsts, len(firsts), "Sampling"):
        map_threads(advance, [(chain, first) for chain in range(chains)], workers, None)
    return unknowns.reshape(chains * draws, size), thetas.reshape(chains * draws, count)


@announce_compilation()
def covariance_roots(thetas: Floats, widths: Sequence[int]) -> list[Floats]:
    """For each group term, the Cholesky factor of its covariance in each draw of θ."""
    return [
        np.array([_covariance_root(theta[place:], width) for theta in thetas])
        for place, width in zip(theta_places(widths), widths, strict=False)
    ]
