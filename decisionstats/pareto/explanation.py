"""Why one decision got its label."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.candidates import Field
from decisionstats._numerics.compiled import announce_compilation
from decisionstats._numerics.gp import process as gp
from decisionstats._numerics.gp.fitting import OBJECTIVE, THETA
from decisionstats._numerics.gp.kernels import KERNELS
from decisionstats._numerics.pareto.front import DECISION, sweep_front
from decisionstats._numerics.pareto.game import JudgedGame, Rule
from decisionstats.dataset.schema import is_maximizing, require_dataset, with_all_dims
from decisionstats.errors import DataError, require_choice, require_count
from decisionstats.pareto.clicks import click_arrays, label_clicks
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
    pareto_cell: bool
    habit: float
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
            f"threshold. The player's score-blind twin would be Pareto here {self.habit:.1%} of the time, "
            f"and a random click {self.chance:.1%}.\n\n"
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
    player, place = _player_of(ds, str(user), str(function))
    arrays = click_arrays(player, "explain_decision")
    rule = chosen.rule(player)
    game = _game_up_to(arrays, place, iteration, rule)
    field, n, strict = rule.fields[place], iteration - 1, not rule.scale_free
    fits = game.fits(rule, range(n, iteration))
    improvement, uncertainty, order = (part[0] for part in rule.objectives(game.outlook(rule, n, fits)[0]))
    labels = label_clicks(arrays, [rule], None, "Labelling")[0]
    at = 0, place, n
    distance = labels.distance[at]

    shown = int(distance.argmin()) if kernel is None else names.index(kernel)
    own = min(shown, len(uncertainty) - 1)
    on_front = np.zeros(improvement.shape[-1], bool)
    sweep_front(improvement[shown], uncertainty[own], order[own], strict, on_front)
    thetas, objective = fits[0, :, THETA], fits[0, :, OBJECTIVE]
    *log_lengths, log_noise, power = thetas.T
    axes = [str(axis) for axis in ds["axis"].to_numpy()]
    sign = 1 if is_maximizing(ds) else -1
    kernels = pd.DataFrame(
        {
            "kernel": names,
            "improvement": improvement[:, DECISION],
            "uncertainty": np.broadcast_to(uncertainty[:, DECISION], len(names)),
            "distance": distance,
            **{f"length_{axis}": np.exp(length) for axis, length in zip(axes, log_lengths, strict=True)},
            "noise": np.exp(log_noise),
            "power": np.where([name == "power_exponential" for name in names], power, np.nan),
            "fit": objective,
        }
    )
    return DecisionExplanation(
        title=title,
        settings=chosen.settled(rule),
        pareto=bool(distance.min() <= chosen.threshold),
        pareto_cell=bool(labels.cell[at]),
        habit=float(labels.habit[at]),
        chance=float(labels.chance[at]),
        kernel=names[shown],
        kernels=kernels,
        surface=sign * _expected_score(game, field, KERNELS.index(names[shown]), thetas[shown], axes),
        clicks=pd.DataFrame(game.location, columns=axes),
        scores=sign * game.scores[:n],
        points=pd.DataFrame(
            {"improvement": improvement[shown], "uncertainty": uncertainty[own], "front": on_front}
        ),
    )


def _player_of(ds: xr.Dataset, user: str, function: str) -> tuple[xr.Dataset, int]:
    """All the user's games, which their twin needs, and the position of this one."""
    ds, places = with_all_dims(ds), []
    for dim, name in (("user", user), ("function", function)):
        known = [str(label) for label in ds[dim].to_numpy()]
        if name not in known:
            raise DataError(f"There is no {dim} {name!r}; the first are {', '.join(known[:10])}.")
        places.append(known.index(name))
    return ds.isel(user=[places[0]]), places[1]


def _game_up_to(arrays: list[np.ndarray], function: int, iteration: int, rule: Rule) -> JudgedGame:
    """The game, ending at the decision to explain."""
    require_count("iteration", iteration)
    if iteration <= rule.warmup:
        raise DataError(f"The first {rule.warmup} decisions get no label; choose a later iteration.")
    users, functions, location, score = arrays
    game = JudgedGame(location[0, function, :iteration], score[0, function, :iteration], function)
    if game.end < iteration:
        raise DataError(
            f"Decision {iteration} of user {str(users[0])!r} on {str(functions[function])!r} has no "
            f"label: only the first {game.end} clicks of that game can be judged."
        )
    return game


def _expected_score(
    game: JudgedGame, field: Field, kernel: int, theta: Floats, axes: list[str]
) -> xr.DataArray:
    """The belief's mean over the first two axes, with any others held at the judged click."""
    shown, x = axes[:2], field.to_unit_box(game.location)
    ticks = np.linspace(0, 1, SURFACE_POINTS)
    points = np.repeat(x[-1][:, None], SURFACE_POINTS ** len(shown), axis=1)
    points[: len(shown)] = np.reshape(np.meshgrid(*[ticks] * len(shown), indexing="ij"), (len(shown), -1))
    y, centre, scale = gp.standardize(game.scores[:-1])
    mean = centre + scale * gp.mean(gp.condition(x[:-1], y, kernel, theta), points)
    coords = [(axis, field.lower[place] + ticks * field.widths[place]) for place, axis in enumerate(shown)]
    return xr.DataArray(mean.reshape([SURFACE_POINTS] * len(shown)), coords)
