"""How often simulated players are given to the model that generated them."""

from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.student import wilson_interval
from decisionstats.choice import ChoiceComparison, ChoiceFit, ChoiceValidation, compare_models
from decisionstats.choice.fitting.batches import Workers
from decisionstats.choice.ranking import wins
from decisionstats.errors import Note, require_level
from decisionstats.results import Result, Summary, counted, format_table, result
from decisionstats.search.planning.replicas import Replicas, count_unconverged, refit

# The summary names a pair if the true model beats its rival for fewer of its own players than this.
TOLD_APART = 0.75


@result
class ModelRecovery(Result):
    """Each model's simulated players, and the models that predict them best.

    Attributes
    ----------
    comparisons : dict
        For each generating model, `compare_models` on its players.
    notes : tuple of Note
        The warnings that it gave.
    """

    comparisons: dict[str, ChoiceComparison]
    games: str
    notes: tuple[Note, ...]

    def confusion(self) -> pd.DataFrame:
        """P(best model | generating model): a row for each generating model. Ties are shared."""
        shares = {name: wins(own.losses).mean() for name, own in self.comparisons.items()}
        return pd.DataFrame(shares).T.rename_axis(index="simulated", columns="best")

    def inversion(self) -> pd.DataFrame:
        """P(generating model | best model), if the models are equally common: each column adds up to 1."""
        confusion = self.confusion()
        return confusion / confusion.sum()

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """One row a cell: the `share` of `confusion` with Wilson's interval, and its `inversion`.

        `pseudo_r2` and `protected_exceedance` are those of the model over all these simulated players.
        """
        require_level(level)
        confusion, inversion, parts = self.confusion(), self.inversion(), []
        for name, comparison in self.comparisons.items():
            share, whole = confusion.loc[name].to_numpy(), comparison.tidy()
            low, high = wilson_interval(share, len(comparison.losses), np.inf, level)
            cells = {
                "simulated": name,
                "best": whole["model"],
                "share": share,
                "conf_low": low,
                "conf_high": high,
            }
            cells["inversion"] = inversion.loc[name].to_numpy()
            parts.append(pd.DataFrame(cells).join(whole[["pseudo_r2", "protected_exceedance"]]))
        return pd.concat(parts, ignore_index=True)

    def summary(self) -> Summary:
        """Both matrices, and the pairs that single players do not tell apart."""
        count = len(next(iter(self.comparisons.values())).losses)
        lines = [
            f"Recovery of {len(self.comparisons)} models from {counted(count, 'simulated player')} each",
            self.games,
        ]
        for title, matrix in (
            (
                "Share of a model's players (row) whose held-out games each model predicts best",
                self.confusion(),
            ),
            ("Share of the players given to a model (column) who came from each", self.inversion()),
        ):
            table = matrix.map("{:.2f}".format, na_action="ignore").rename_axis(columns=None)
            lines += [
                "",
                title,
                format_table(table.reset_index(names="simulated from", allow_duplicates=True)),
            ]
        lines.append("")
        for pair in combinations(self.comparisons, 2):
            shares = [wins(self.comparisons[name].losses[list(pair)])[name].mean() for name in pair]
            if min(shares) < TOLD_APART:
                lines.append(
                    f"{pair[0]} and {pair[1]} are hard to tell apart in one player: of the two, the true "
                    f"one wins for {shares[0]:.0%} and {shares[1]:.0%} of its players."
                )
        return Summary("\n".join([*lines, *(f"Warning: {note}" for note in self.notes)]).rstrip())

    def plot(self, ax: Any = None) -> Any:
        """The confusion matrix beside its inversion."""
        from decisionstats.plots.planning import plot_confusion

        return plot_confusion(self.confusion(), self.inversion(), ax)


def recover_models(
    fits: dict[str, ChoiceFit],
    folds: int | None,
    replicas: Replicas,
    count: int,
    entropy: int,
    workers: Workers,
    notes: list[Note],
) -> ModelRecovery:
    """Simulate a study from each fit, and cross-validate every model on each."""
    seeds = np.random.default_rng(entropy).integers(2**63, size=len(fits)).tolist()
    simulate = partial(_simulate, replicas=replicas, count=count)
    simulated = workers.map(simulate, list(fits.values()), seeds, what="Simulating players")
    studies = dict(zip(fits, simulated, strict=True))
    # Learners take longest, so they go first and leave no worker idle at the end.
    pairs = sorted(product(fits, fits), key=lambda pair: fits[pair[1]].study.rule.learner is None)
    models, datasets = [fits[model] for _, model in pairs], [studies[source] for source, _ in pairs]
    validated = workers.map(partial(_validate, folds=folds), models, datasets, what="Refitting")
    found = dict(zip(pairs, validated, strict=True))
    for (source, model), (_, failed) in found.items():
        if failed:
            message = f"{model} did not converge for {failed:,} of {source}'s players, who still count."
            notes = [*notes, Note(message, kind="failed_fits")]
    comparisons = {
        source: compare_models({model: found[source, model][0] for model in fits}) for source in fits
    }
    return ModelRecovery(comparisons, str(replicas), tuple(notes))


def _simulate(fit: ChoiceFit, entropy: int, replicas: Replicas, count: int) -> xr.Dataset:
    players = replicas.players(fit)
    return replicas.simulate(players, players.models_in_turn(count), entropy).ds


def _validate(fit: ChoiceFit, ds: xr.Dataset, folds: int | None) -> tuple[ChoiceValidation, int]:
    found = refit(fit, ds, Workers(1))
    return found._cross_validate(folds=folds, workers=1), count_unconverged(found)
