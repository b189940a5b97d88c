"""Cross-validation of a choice model, by held-out game."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats, Ints, Seed
from decisionstats._numerics.student import t_margin, t_p_value
from decisionstats.choice.fitting.batches import Workers
from decisionstats.choice.fitting.fitter import Fitter, PooledEstimates
from decisionstats.choice.games import Games, checked_dataset
from decisionstats.choice.predictions import decision_losses
from decisionstats.choice.study import ChoiceStudy, set_up
from decisionstats.errors import DataError, Note, require_count, require_level
from decisionstats.results import Result, Summary, counted, format_table, result

MOST_FOLDS = 10


@result
class ChoiceValidation(Result):
    """How well a choice model predicts decisions that it was not fitted to.

    Attributes
    ----------
    held_out : str
        "games", or "players" if nobody has two games.
    losses : pandas.DataFrame
        Each decision's user, function, iteration, `option` (the position of the choice) and `fold`, its
        held-out `loss`, −ln P(choice), and the `random_loss` of a uniform choice.
    notes : tuple of Note
        What did not converge.
    """

    formula: str
    held_out: str
    losses: pd.DataFrame
    notes: tuple[Note, ...]

    @property
    def n_folds(self) -> int:
        """The number of folds."""
        return self.losses["fold"].nunique()

    @property
    def pseudo_r2(self) -> float:
        """1 − held-out loss / loss of random choice, averaged over players."""
        return float(self.by_user()["pseudo_r2"].mean())

    def by_user(self) -> pd.DataFrame:
        """Each player's `n_decisions`, summed losses and `pseudo_r2`."""
        return player_losses(self.losses)

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """The pseudo-R², with a t interval over players."""
        return pd.DataFrame([{"term": "pseudo_r2", **mean_over_players(self.by_user()["pseudo_r2"], level)}])

    def summary(self) -> Summary:
        """What was held out, and the pseudo-R²."""
        return Summary(
            f"Cross-validation of {self.formula}\n{self.how}\n\n{format_table(self.tidy())}\n\n"
            "Pseudo-R² is 0 for random choice and 1 for perfect prediction."
            + "".join(f"\nNote: {note}" for note in self.notes)
        )

    @property
    def how(self) -> str:
        """One line on the folds."""
        size = (
            f"{counted(len(self.losses), 'decision')} of {counted(self.losses['user'].nunique(), 'player')}"
        )
        if self.held_out == "games":
            return f"{size}, with games held out in {self.n_folds} folds."
        return (
            f"{size}. Nobody has two games, so players were held out in {self.n_folds} folds, each "
            "predicted by the others' mean."
        )

    def plot(self, ax: Any = None) -> Any:
        """Each player's pseudo-R², and their mean with its interval."""
        from decisionstats.plots.choice import plot_pseudo_r2

        players = self.by_user()[["pseudo_r2"]].set_axis([self.formula], axis=1)
        return plot_pseudo_r2(players, self.tidy(), ax)


def player_losses(losses: pd.DataFrame) -> pd.DataFrame:
    """From one row a decision to one a player."""
    grouped = losses.groupby("user", sort=False)
    table = grouped[["loss", "random_loss"]].sum()
    table.insert(0, "n_decisions", grouped.size())
    return table.assign(pseudo_r2=1 - table["loss"] / table["random_loss"]).reset_index()


def mean_over_players(values: Any, level: float) -> dict[str, float]:
    """A mean with its t test and interval."""
    require_level(level)
    values = pd.Series(values).dropna()
    estimate, error, df = float(values.mean()), float(values.sem()), len(values) - 1
    statistic, margin = estimate / error if error > 0 else np.nan, t_margin(error, df, level)
    return {
        "estimate": estimate,
        "std_error": error,
        "statistic": statistic,
        "df": df,
        "p_value": t_p_value(statistic, df),
        "conf_low": estimate - margin,
        "conf_high": estimate + margin,
    }


def assign_folds(games: Games, most: int, rng: Seed) -> tuple[Ints, str]:
    """Each game's fold, and what is held out. Games are dealt in order unless there is an `rng`."""
    counts, player = np.diff(games.first_game), games.player_of
    if len(player) < 2:
        raise DataError("Cross-validation needs two games or two players, and there is one game.")
    order: Floats = (
        np.arange(len(player), dtype=float) if rng is None else np.random.default_rng(rng).random(len(player))
    )
    if counts.max() == 1:
        return np.argsort(np.argsort(order)) % most, "players"
    folds = min(most, int(counts.max()))
    rank = np.argsort(np.lexsort((order, player))) - games.first_game[player]
    # Players with few games take turns, so that the last folds are as full as the first.
    return (rank + np.where(counts[player] < folds, player, 0)) % folds, "games"


def validate(
    study: ChoiceStudy, fitter: Fitter, whole: PooledEstimates | None, folds: int | None, rng: Seed
) -> ChoiceValidation:
    """Refit without each fold, the population included, and score the fold's decisions."""
    if folds is not None:
        require_count("folds", folds, least=2)
    games = study.games
    fold_of, held_out = assign_folds(games, folds or MOST_FOLDS, rng)
    by_batch = np.split(fold_of, [games.first_game[batch.players.start] for batch in fitter.batches[1:]])
    batches = [replace(batch, folds=own) for batch, own in zip(fitter.batches, by_batch, strict=True)]
    found = replace(fitter, batches=batches).fit_folds(int(fold_of.max()) + 1, whole)
    loss, random_loss = decision_losses(batches, study.space, found.players, fitter.workers)
    rows = games.modelled
    losses = games.labels(rows).assign(
        option=games.cells[rows], fold=fold_of[games.game_of[rows]] + 1, loss=loss, random_loss=random_loss
    )
    notes = convergence_notes(games.users[~found.converged], " in a fold")
    return ChoiceValidation(study.rule.terms.formula.text, held_out, losses, tuple(notes))


def validate_alone(
    formula: str, data: xr.Dataset, learner: Any, folds: int, workers: int | None
) -> ChoiceValidation:
    """The cross-validation of `choice_model(..., pooling="none")`, sparing a learner's fit to all the data.

    It is for the report, which shows only held-out losses. The notes include the model's, and none is warned.
    """
    ds, pool = checked_dataset(data, "choice_model"), Workers(workers)
    study, batches, notes = set_up(formula, ds, learner, pool)
    fitter = study.fitter(batches, "none", True, pool)
    # Without a learner the folds start from that fit, and another start can end on another peak.
    whole = None if study.rule.learner is not None else fitter.fit()
    found = validate(study, fitter, whole, folds, None)
    return replace(found, notes=(*notes, *found.notes))


def convergence_notes(users: pd.Index, where: str = "") -> list[Note]:
    """On the players, if any, whose peak was not found."""
    if users.empty:
        return []
    message = (
        f"The search for the peak did not converge{where} for {counted(len(users), 'player')}, such as "
        f"{str(users[0])!r}. Fix a parameter, or use fewer terms."
    )
    return [Note(message, kind="convergence")]
