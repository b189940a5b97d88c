"""The Pareto label written out in plain NumPy and SciPy. It shares no code with the package."""

import numpy as np
import xarray as xr
from scipy.optimize import minimize

CORRELATIONS = {
    "squared_exponential": lambda r, p: np.exp(-(r**2) / 2),
    "exponential": lambda r, p: np.exp(-r),
    "power_exponential": lambda r, p: np.exp(-(r**p)),
    "matern32": lambda r, p: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r),
    "matern52": lambda r, p: (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r),
}


def correlations(a, b, kernel, theta):
    r = np.sqrt((((a[:, None] - b) / np.exp(theta[:-2])) ** 2).sum(axis=-1))
    return CORRELATIONS[kernel](r, theta[-1])


def profile(x, y, kernel, theta):
    matrix = correlations(x, x, kernel, theta) + np.exp(theta[-2]) * np.eye(len(y))
    by_one, by_y = np.linalg.solve(matrix, np.column_stack([np.ones_like(y), y])).T
    level = by_y.sum() / by_one.sum()
    return matrix, level, (y - level) @ (by_y - level * by_one) / len(y)


def objective(theta, x, y, kernel, prior=True):
    matrix, _, variance = profile(x, y, kernel, theta)
    penalty = ((theta[:-2] - np.log(0.25)) ** 2).sum() + ((theta[-2] - np.log(0.01)) / 3) ** 2
    return -(len(y) * np.log(variance) + np.linalg.slogdet(matrix)[1] + prior * penalty) / 2


def fit(x, y, kernel, rng, starts=4, prior=True):
    """The best of L-BFGS-B from the prior's mode and from random draws of the prior."""
    axes = x.shape[1]
    box = np.array([np.log([0.01, 10])] * axes + [np.log([1e-8, 10]), [1, 2]])
    mode, spread = np.array([np.log(0.25)] * axes + [np.log(0.01), 1.5]), np.array([1] * axes + [3, 0.5])
    firsts = np.clip([mode, *rng.normal(mode, spread, (starts - 1, axes + 2))], *box.T)
    fits = (
        minimize(lambda theta: -objective(theta, x, y, kernel, prior), first, bounds=box, jac="3-point")
        for first in firsts
    )
    best = min(fits, key=lambda found: found.fun)
    return best.x, -best.fun


def predict(x, y, kernel, theta, points):
    matrix, level, variance = profile(x, y, kernel, theta)
    k = correlations(x, points, kernel, theta)
    solved = np.linalg.solve(matrix, k)
    return level + (y - level) @ solved, np.sqrt(
        variance * (1 + np.exp(theta[-2]) - (k * solved).sum(axis=0))
    )


def inverse_distance(x, points):
    d2 = ((points[:, None] - x) ** 2).sum(axis=-1)
    with np.errstate(divide="ignore", over="ignore"):
        return 2 / np.pi * np.arctan(1 / (np.exp(-d2) / d2).sum(axis=1))


def distances(gain, doubt, strict):
    """Each point's squared distance and dominated share. All points but the last are candidates."""
    by_gain, by_doubt = gain[:-1, None] - gain, doubt[:-1, None] - doubt
    beats = (by_gain > 0) & (by_doubt > 0)
    if not strict:
        beats = (by_gain >= 0) & (by_doubt >= 0) & ((by_gain > 0) | (by_doubt > 0))
    front = ~beats.any(axis=0)[:-1]
    return (by_gain[front] ** 2 + by_doubt[front] ** 2).min(axis=0) * beats.any(axis=0), beats.mean(axis=0)


def rescaled(values):
    span = np.ptp(values[:-1])
    return np.round((values - values[:-1].min()) / span, 9) if span >= 1e-12 else np.zeros_like(values)


def label(x, scores, widths, thetas, convention, uncertainty="inverse_distance", cells=30, threshold=1e-4):
    """(distance, chance, dominated) of the last row of x, given the scores before it and each kernel's θ."""
    ticks = (np.arange(cells) + 0.5) / cells
    points = np.vstack([np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2), x[-1]])
    y, paper = (scores - scores.mean()) / scores.std(), convention == "paper"
    units = widths if paper else 1
    found = []
    for kernel, theta in thetas.items():
        mean, sd = predict(x[:-1], y, kernel, theta, points)
        gain, sd = mean * scores.std() + scores.mean() - scores.max(), sd * scores.std()
        doubt = {
            "inverse_distance": inverse_distance(x[:-1] * units, points * units),
            "sd": sd,
            "entropy": np.log(2 * np.pi * np.e * sd**2) / 2,
        }[uncertainty]
        found.append(
            distances(gain, doubt, True) if paper else distances(rescaled(gain), rescaled(doubt), False)
        )
    distance, dominated = np.min(found, axis=0)
    return distance[-1], np.mean(distance[:-1] <= threshold), dominated[-1]


def history(ds, user, function, iteration):
    """Unit-box clicks up to and including this one, the earlier scores, and the box's widths."""
    game = ds.sel(user=user, function=function, iteration=slice(iteration))
    lower, widths = game.lower.to_numpy(), (game.upper - game.lower).to_numpy()
    return (game.location.to_numpy() - lower) / widths, game.score.to_numpy()[:-1], widths


def relabel(ds, user, function, iteration, rng):
    """One decision, fitted afresh, in the columns of the reference labels."""
    x, scores, widths = history(ds, user, function, iteration)
    y = (scores - scores.mean()) / scores.std()
    fits = {kernel: fit(x[:-1], y, kernel, rng) for kernel in CORRELATIONS}
    row = {"user": user, "function": function, "iteration": iteration}
    row |= {f"objective_{kernel}": value for kernel, (_, value) in fits.items()}
    for convention, suffix in (("scale_free", ""), ("paper", "_paper")):
        distance, chance, _ = label(
            x, scores, widths, {k: theta for k, (theta, _) in fits.items()}, convention
        )
        row |= {f"pareto{suffix}": float(distance <= 1e-4), f"chance{suffix}": chance}
    return row


def agreement(ours, expected, suffix):
    """Shares of equal labels and of fits within 0.05 or better, and the mean absolute error of chance."""
    ours = ours.sel(
        {dim: xr.DataArray(expected[dim].to_numpy()) for dim in ("user", "function", "iteration")}
    )
    objectives = expected[[f"objective_{kernel}" for kernel in CORRELATIONS]].to_numpy()
    fitted = (ours.kernel_fit.to_numpy() >= objectives - 0.05)[~np.isnan(objectives)]
    return (
        np.mean(ours.pareto.to_numpy() == expected[f"pareto{suffix}"]),
        fitted.mean(),
        np.abs(ours.chance.to_numpy() - expected[f"chance{suffix}"]).mean(),
    )
