"""How well simulated players' parameters come back from their choices."""

from functools import partial
from itertools import combinations, cycle
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.student import t_margin
from decisionstats.choice import ChoiceFit
from decisionstats.choice.fitting.batches import Workers
from decisionstats.errors import Note, require_level
from decisionstats.results import Result, Summary, counted, format_table, result
from decisionstats.search.planning.replicas import Replicas, count_unconverged, refit

# The summary names a parameter whose estimates hold less than half of its variance over players, and a
# pair whose errors share more than half of theirs.
HALF_THE_VARIANCE = 0.5**0.5


@result
class ParameterRecovery(Result):
    """Simulated players' true and refitted parameters, on the unbounded scales of the fit's `tidy`.

    Attributes
    ----------
    true, estimates, std_errors : pandas.DataFrame
        A row for each player and a column for each parameter.
    refit : ChoiceFit
        The fit to the simulated study, which is its `data`.
    notes : tuple of Note
        The warnings that it gave.
    """

    true: pd.DataFrame
    estimates: pd.DataFrame
    std_errors: pd.DataFrame
    refit: ChoiceFit
    games: str
    notes: tuple[Note, ...]

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """One row a parameter.

        `correlation` is of estimates with the truth, with Fisher's interval. `bias` and `rmse` are the mean
        and the root mean square of estimate − truth, to be read against `true_sd`. `coverage` is the share
        of players whose interval at `level` holds their true value.
        """
        require_level(level)
        errors, quantile = self.estimates - self.true, t_margin(1.0, np.inf, level)
        with np.errstate(divide="ignore", invalid="ignore"):
            correlation = self.estimates.corrwith(self.true)
            fisher, margin = np.arctanh(correlation), quantile / np.sqrt(len(errors) - 3)
        table = {
            "correlation": correlation,
            "conf_low": np.tanh(fisher - margin),
            "conf_high": np.tanh(fisher + margin),
            "bias": errors.mean(),
            "rmse": np.sqrt((errors**2).mean()),
            "true_sd": self.true.std(),
            "coverage": (errors.abs() <= quantile * self.std_errors).mean(),
        }
        return pd.DataFrame(table).rename_axis("term").reset_index()

    def trade_offs(self) -> pd.DataFrame:
        """The correlations of the parameters' errors. Near ±1, one can stand in for the other."""
        return (self.estimates - self.true).corr()

    def by_user(self) -> pd.DataFrame:
        """One row for each player and parameter: its `true` value, `estimate` and `std_error`."""
        parts = {"true": self.true, "estimate": self.estimates, "std_error": self.std_errors}
        return pd.DataFrame({name: part.stack() for name, part in parts.items()}).reset_index()

    def summary(self) -> Summary:
        """The table, and the parameters that came back poorly or trade off."""
        table, trade_offs = self.tidy(), self.trade_offs()
        lines = [
            f"Recovery of {self.refit.formula} from {counted(len(self.true), 'simulated player')}",
            self.games,
            "",
            format_table(table.round(dict.fromkeys(["correlation", "conf_low", "conf_high", "coverage"], 2))),
            "",
            "Correlations are of estimates with true values; coverage is that of players' 95% intervals.",
        ]
        if len(poor := table["term"][~(table["correlation"] >= HALF_THE_VARIANCE)]):
            lines.append(f"The estimates hold under half of the players' variance in {', '.join(poor)}.")
        # A parameter's baseline and its difference between conditions share errors by construction.
        parameter_of = dict(zip(trade_offs.columns, cycle(self.refit.study.space.free), strict=False))
        for one, other in combinations(trade_offs.columns, 2):
            shared = trade_offs[one][other]
            if parameter_of[one] != parameter_of[other] and abs(shared) > HALF_THE_VARIANCE:
                lines.append(
                    f"{one} and {other} are hard to tell apart: their errors correlate by {shared:.2f}."
                )
        return Summary("\n".join([*lines, *(f"Warning: {note}" for note in self.notes)]))

    def plot(self, ax: Any = None) -> Any:
        """A panel for each parameter, with the estimates against the truth."""
        from decisionstats.plots.planning import plot_recovered

        return plot_recovered(self.true, self.estimates, self.tidy()["correlation"].tolist(), ax)

    def plot_trade_offs(self, ax: Any = None) -> Any:
        """Draw `trade_offs`."""
        from decisionstats.plots.planning import plot_trade_offs

        return plot_trade_offs(self.trade_offs(), ax)


def recover_parameters(
    fit: ChoiceFit, replicas: Replicas, count: int, entropy: int, workers: Workers, notes: list[Note]
) -> ParameterRecovery:
    """Simulate one study of new players, and refit it."""
    players = replicas.players(fit)
    ds, cast, _ = replicas.simulate(players, players.models_in_turn(count), entropy)
    found, space, within = refit(fit, ds, workers), fit.study.space, fit.study.within
    users = found.study.games.users.rename("user")
    to_plain = fit.study.player_to_plain
    centres = np.pad(space.centres, (0, len(to_plain) - len(space.centres)))
    scaled = space.scaled_names.values()
    terms = pd.Index(
        [*scaled, *(f"{name}:{column}" for column in within.names[1:] for name in scaled)], name="term"
    )
    true = centres + cast.standard[ds.indexes["user"].get_indexer(users)] @ to_plain.T
    estimates = centres + found.estimates.players @ to_plain.T
    errors = np.sqrt(np.einsum("ap,npq,aq->na", to_plain, found.estimates.player_covariances, to_plain))
    if failed := count_unconverged(found):
        message = f"The refit did not converge for {failed:,} of {counted(count, 'player')}, who still count."
        notes = [*notes, Note(message, kind="failed_fits")]
    table = partial(pd.DataFrame, index=users, columns=terms)
    return ParameterRecovery(table(true), table(estimates), table(errors), found, str(replicas), tuple(notes))
