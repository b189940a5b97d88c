"""A collapsed Pólya-Gamma Gibbs sampler for logistic mixed models.

Given ω ~ PG(1, η), the coefficients and group effects u are jointly normal, with precision
Q = M'ΩM + P(θ) = LL' and mean Q⁻¹h. One step draws ω, then the SDs and correlations θ with u integrated
out, then all of u at once. As θ never conditions on u, an SD near 0 mixes as well as any other.

θ lists, for each group term, the square roots of its SDs and then its canonical partial correlations.
Both are close to normal a posteriori, which suits a random walk.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints, Seed
from decisionstats._numerics.compiled import announce_compilation, compiled
from decisionstats._numerics.regression.polya_gamma import draw_polya_gamma
from decisionstats._numerics.regression.sparse_cholesky import (
    Pattern,
    cross_product,
    factorize,
    multiply,
    multiply_transposed,
    solve_lower,
    solve_upper,
)
from decisionstats._numerics.threads import map_threads, with_progress

# u lands on the far side of its conditional mean (Adler's over-relaxation), which offsets the pull of ω.
RELAXATION = -0.7
TARGET_ACCEPTANCE = 0.3
ROWS_A_TASK = 3_000_000


class Model(NamedTuple):
    """y ~ Bernoulli(expit(offset + z·b + x·β)), with β ~ Normal(0, 1): the caller scales x to its prior."""

    pattern: Pattern
    z: Floats
    x: Floats
    offset: Floats
    y: Floats
    widths: Ints
    levels: Ints
    sd_scales: Floats  # for each θ: the half-normal scale of an SD, and 0 for a correlation
    beta_shapes: Floats  # for each θ: a partial correlation has the density (1 − r²)^(shape − 1)


class _Chain(NamedTuple):
    unknown: Floats
    theta: Floats
    steps: Floats
    kept_unknown: Floats
    kept_theta: Floats


@compiled
def _covariance_root(theta: Floats, width: int) -> Floats:
    """The Cholesky factor of the covariance of the group term whose values lead `theta`."""
    root = np.zeros((width, width))
    place = width
    for row in range(width):
        remaining = theta[row] ** 2
        for column in range(row):
            root[row, column] = theta[place] * remaining
            remaining *= math.sqrt(1 - theta[place] ** 2)
            place += 1
        root[row, row] = remaining
    return root


@compiled
def _lower_inverse(root: Floats) -> Floats:
    inverse = np.zeros(root.shape)
    for row in range(len(root)):
        inverse[row, row] = 1 / root[row, row]
        for column in range(row):
            for k in range(column, row):
                inverse[row, column] -= root[row, k] * inverse[k, column] / root[row, row]
    return inverse


@compiled
def _log_prior(model: Model, theta: Floats) -> float:
    total = 0.0
    for j in range(len(theta)):
        if model.sd_scales[j] > 0 and theta[j] > 0:
            total += math.log(theta[j]) - (theta[j] ** 2 / model.sd_scales[j]) ** 2 / 2
        elif model.sd_scales[j] == 0 and abs(theta[j]) < 1:
            total += (model.beta_shapes[j] - 1) * math.log(1 - theta[j] ** 2)
        else:
            return -np.inf
    return total


@compiled
def _collapse(model: Model, theta: Floats, cross: Floats, shift: Floats) -> tuple[float, Floats, Floats]:
    """log p(θ | ω, y) = log p(θ) + ½ log|P| − log|L| + ½‖L⁻¹h‖² up to a constant, with L and L⁻¹h."""
    density, factor, starts = _log_prior(model, theta), cross.copy(), model.pattern.starts
    if density == -np.inf:
        return density, factor, shift
    place = 0
    for term in range(len(model.widths)):
        width = model.widths[term]
        inverse = _lower_inverse(_covariance_root(theta[place:], width))
        place += width * (width + 1) // 2
        for a in range(width):
            density += model.levels[term] * math.log(inverse[a, a])
            for b in range(a, width):
                precision = 0.0
                for k in range(b, width):
                    precision += inverse[k, a] * inverse[k, b]
                for level in range(model.levels[term]):
                    factor[starts[model.pattern.firsts[term] + level * width + a] + b - a] += precision
    for column in range(len(shift) - model.x.shape[1], len(shift)):
        factor[starts[column]] += 1
    factorize(model.pattern, factor)
    whitened = solve_lower(model.pattern, factor, shift)
    for column in range(len(shift)):
        density += whitened[column] ** 2 / 2 - math.log(factor[starts[column]])
    return density, factor, whitened


@compiled
def _step(model: Model, chain: _Chain, sweeps: int, adaptation: float, rng: np.random.Generator) -> None:
    pattern, unknown, theta = model.pattern, chain.unknown, chain.theta
    omega = draw_polya_gamma(multiply(pattern, model.z, model.x, unknown, model.offset), rng)
    cross = cross_product(pattern, model.z, model.x, omega)
    for i in range(len(omega)):
        omega[i] = model.y[i] - 0.5 - omega[i] * model.offset[i]
    shift = multiply_transposed(pattern, model.z, model.x, omega)
    density, factor, whitened = _collapse(model, theta, cross, shift)

    # L'u − L⁻¹h is standard normal whatever θ is, so it can be carried across the change of θ.
    noise = np.empty(len(unknown))
    for column in range(len(unknown)):
        residual = -whitened[column]
        for k in range(pattern.starts[column], pattern.starts[column + 1]):
            residual += factor[k] * unknown[pattern.rows[k]]
        noise[column] = RELAXATION * residual + math.sqrt(1 - RELAXATION**2) * rng.standard_normal()

    for move in range(sweeps * len(theta)):
        j = move % len(theta)
        before = theta[j]
        # Two humps waste no proposals on tiny moves (Yang and Rodríguez's Bactrian kernel).
        theta[j] += chain.steps[j] * (0.3 * rng.standard_normal() + (1.0 if rng.random() < 0.5 else -1.0))
        proposal = _collapse(model, theta, cross, shift)
        is_accepted = density - proposal[0] < rng.standard_exponential()
        if is_accepted:
            density, factor, whitened = proposal
        else:
            theta[j] = before
        chain.steps[j] *= math.exp(adaptation * (is_accepted - TARGET_ACCEPTANCE))

    for column in range(len(unknown)):
        noise[column] += whitened[column]
    drawn = solve_upper(pattern, factor, noise)
    for column in range(len(unknown)):
        unknown[column] = drawn[column]


@compiled
def _advance(
    model: Model, chain: _Chain, first: int, end: int, warmup: int, sweeps: int, rng: np.random.Generator
) -> None:
    for step in range(first, end):
        _step(model, chain, sweeps, 1 / math.sqrt(step + 4) if step < warmup else 0.0, rng)
        if step >= warmup:
            for j in range(len(chain.unknown)):
                chain.kept_unknown[step - warmup, j] = chain.unknown[j]
            for j in range(len(chain.theta)):
                chain.kept_theta[step - warmup, j] = chain.theta[j]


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
        steps = 0.2 * np.where(model.sd_scales > 0, np.sqrt(model.sd_scales), 1)
        states.append(_Chain(start, theta, steps, kept_unknown, kept_theta))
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
    places = np.cumsum([0, *(width * (width + 1) // 2 for width in widths)])
    return [
        np.array([_covariance_root(theta[place:], width) for theta in thetas])
        for place, width in zip(places, widths, strict=False)
    ]
