"""Why one decision got its label."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import announce_compilation
from decisionstats._numerics.gp import process as gp
from decisionstats._numerics.gp.kernels import KERNELS
from decisionstats._numerics.pareto.front import judge, sweep_front
from decisionstats._numerics.pareto.labelling import JudgedGame
from decisionstats.dataset.schema import is_maximizing, require_dataset, with_all_dims
from decisionstats.errors import DataError, require_choice, require_count
from decisionstats.pareto.clicks import checked_games, clicks_of
from decisionstats.pareto.settings import Settings
from decisionstats.results import Result, Summary, format_table, result

SURFACE_POINTS = 121


@result
class DecisionExplanation(Result):
    """One decision beside the beliefs and the front that it was judged by.

    `kernels` has a row for each kernel. The rest is for `kernel`: `surface` is the expected score,
    `clicks` the locations up to the judged one, and `points` the objectives of every candidate and,
    in the last row, of the decision.
    """

    title: str
    settings: Settings
    pareto: bool
    chance: float
    kernel: str
    kernels: pd.DataFrame
    surface: xr.DataArray
    clicks: pd.DataFrame
    scores: Floats
    points: pd.DataFrame

    def tidy(self) -> pd.DataFrame:
        """One row a kernel: the decision's objectives and distance, and the fit (lengths in box widths)."""
        return self.kernels.copy()

    def summary(self) -> Summary:
        """The verdict, and each kernel's part in it."""
        verdict, side = ("Pareto", "within") if self.pareto else ("not Pareto", "beyond")
        return Summary(
            f"{self.title}: {verdict}\n"
            f"Its smallest squared distance to a front is {self.kernels['distance'].min():.3g}, {side} the "
            f"threshold. A random click would be Pareto {self.chance:.1%} of the time.\n\n"
            f"{format_table(self.kernels)}\n\nSettings: {self.settings.describe()}"
        )

    def plot(self, ax: Any = None) -> Any:
        """The expected score with the clicks, beside the objectives with the front. `ax` takes two axes."""
        from decisionstats.plots.explanation import plot_explanation

        units = "0 to 1 over the candidates" if self.settings.convention == "scale_free" else "task's units"
        title = f"{self.title}: {'Pareto' if self.pareto else 'not Pareto'} ({self.kernel} kernel)"
        return plot_explanation(self.surface, self.clicks, self.scores, self.points, title, units, ax)


@announce_compilation()
def explain_decision(
    ds: xr.Dataset, user: str, function: str, iteration: int, *, kernel: str | None = None, **settings: Any
) -> DecisionExplanation:
    """Show the belief and the Pareto front behind one decision's label.

    Parameters
    ----------
    ds : xarray.Dataset
        Decisions, labelled or not. The settings that labelled them are used again.
    user, function, iteration
        The decision.
    kernel : str, optional
        The kernel to draw; by default the one under which the decision is nearest the front.
    **settings
        Keywords of `label_pareto` to change.

    Returns
    -------
    DecisionExplanation

    Examples
    --------
    >>> import decisionstats as dst
    >>> why = dst.explain_decision(dst.load_dataset("search_simulated"), "sim01", "branin", 10)
    >>> len(why.tidy()), len(why.clicks)
    (5, 10)
    """
    require_dataset(ds, "explain_decision")
    chosen = Settings.of(ds, settings)
    names = chosen.kernel_names
    require_choice("kernel", kernel, (None, *names))
    title = f"User {user}, {function}, decision {iteration}"
    game = _game_up_to(ds, str(user), str(function), iteration, chosen)
    rule, n = chosen.rule(len(game.widths)), iteration - 1
    fits = game.fits(rule, range(n, iteration))
    gain, doubt, order = game.objectives(rule, n, fits)
    distance, chance, _ = judge(gain, doubt, order, not rule.scale_free, rule.threshold)

    shown = int(distance[0].argmin()) if kernel is None else names.index(kernel)
    own = min(shown, doubt.shape[1] - 1)
    on_front = np.zeros(gain.shape[-1], bool)
    sweep_front(gain[0, shown], doubt[0, own], order[0, own], not rule.scale_free, on_front)
    axes = [str(axis) for axis in ds["axis"].to_numpy()]
    sign = 1 if is_maximizing(ds) else -1
    kernels = pd.DataFrame(
        {
            "kernel": names,
            "improvement": gain[0, :, -1],
            "uncertainty": np.broadcast_to(doubt[0, :, -1], len(names)),
            "distance": distance[0],
            **{f"length_{axis}": np.exp(fits[0, :, place]) for place, axis in enumerate(axes)},
            "noise": np.exp(fits[0, :, -3]),
            "power": np.where([name == "power_exponential" for name in names], fits[0, :, -2], np.nan),
            "fit": fits[0, :, -1],
        }
    )
    return DecisionExplanation(
        title=title,
        settings=chosen,
        pareto=bool(distance.min() <= rule.threshold),
        chance=float(chance[0]),
        kernel=names[shown],
        kernels=kernels,
        surface=sign * _expected_score(game, KERNELS.index(names[shown]), fits[0, shown, :-1], axes),
        clicks=pd.DataFrame(game.lower + game.x * game.widths, columns=axes),
        scores=sign * game.scores[:n],
        points=pd.DataFrame({"improvement": gain[0, shown], "uncertainty": doubt[0, own], "front": on_front}),
    )


def _game_up_to(ds: xr.Dataset, user: str, function: str, iteration: int, settings: Settings) -> JudgedGame:
    """The game, ending at the decision to explain."""
    require_count("iteration", iteration)
    if iteration <= settings.warmup:
        raise DataError(f"The first {settings.warmup} decisions get no label; choose a later iteration.")
    ds, picks = with_all_dims(ds), {}
    for dim, name in (("user", user), ("function", function)):
        known = [str(label) for label in ds[dim].to_numpy()]
        if name not in known:
            raise DataError(f"There is no {dim} {name!r}; the first are {', '.join(known[:10])}.")
        picks[dim] = [known.index(name)]
    clicks = clicks_of(ds.isel(picks).isel(iteration=slice(iteration)), "explain_decision")
    rule = settings.rule(ds.sizes["axis"])
    game = JudgedGame(*(array[0] for array in checked_games([array.to_numpy() for array in clicks], [rule])))
    if game.end < iteration:
        raise DataError(
            f"Decision {iteration} of user {user!r} on {function!r} has no label: only the first {game.end} "
            "clicks of that game can be judged."
        )
    return game


def _expected_score(game: JudgedGame, kernel: int, theta: Floats, axes: list[str]) -> xr.DataArray:
    """The belief's mean over the first two axes, with any others held at the judged click."""
    shown = axes[:2]
    ticks = np.linspace(0, 1, SURFACE_POINTS)
    points = np.repeat(game.x[-1][:, None], SURFACE_POINTS ** len(shown), axis=1)
    points[: len(shown)] = np.reshape(np.meshgrid(*[ticks] * len(shown), indexing="ij"), (len(shown), -1))
    y, centre, scale = gp.standardize(game.scores[:-1])
    mean = centre + scale * gp.mean(gp.condition(game.x[:-1], y, kernel, theta), points)
    coords = [(axis, game.lower[place] + ticks * game.widths[place]) for place, axis in enumerate(shown)]
    return xr.DataArray(mean.reshape([SURFACE_POINTS] * len(shown)), coords)
