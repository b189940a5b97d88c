"""Choice models compared on held-out decisions."""

import itertools
from collections.abc import Mapping
from typing import Any

import pandas as pd

from decisionstats._numerics.arrays import Seed, draw_seed
from decisionstats._numerics.choice.exceedance import protected_exceedance
from decisionstats.choice.results import ChoiceFit
from decisionstats.choice.validation import ChoiceValidation, mean_over_players, player_losses
from decisionstats.dataset.schema import DIMS
from decisionstats.errors import DataError
from decisionstats.results import Result, Summary, counted, format_table, result


@result
class ChoiceComparison(Result):
    """The result of `compare_models`, on the decisions that all the models cover.

    Attributes
    ----------
    validations : dict
        Each model's own cross-validation.
    losses, pseudo_r2 : pandas.DataFrame
        A row for each player and a column for each model.
    n_decisions : int
        The decisions compared.
    """

    validations: dict[str, ChoiceValidation]
    losses: pd.DataFrame
    pseudo_r2: pd.DataFrame
    n_decisions: int

    @property
    def best(self) -> str:
        """The model with the highest mean pseudo-R²."""
        return str(self.pseudo_r2.mean().idxmax())

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """One row a model.

        `pseudo_r2` has its interval over players, and `difference` from the best model its paired one.
        `n_best` counts the players whom the model predicts best, with ties shared. `frequency` is the
        estimated share of the population that it describes, and `protected_exceedance` the probability that
        this share is the largest, allowing that all shares may be equal.
        """
        rows = []
        for name, own in self.pseudo_r2.items():
            mean, gap = (
                mean_over_players(own, level),
                mean_over_players(own - self.pseudo_r2[self.best], level),
            )
            rows.append(
                {
                    "model": name,
                    "pseudo_r2": mean["estimate"],
                    "conf_low": mean["conf_low"],
                    "conf_high": mean["conf_high"],
                    "difference": gap["estimate"],
                    "difference_low": gap["conf_low"],
                    "difference_high": gap["conf_high"],
                }
            )
        found = protected_exceedance(-self.losses.to_numpy())
        return pd.DataFrame(rows).assign(
            n_best=wins(self.losses).sum().to_numpy(),
            frequency=found.frequency,
            protected_exceedance=found.protected,
        )

    def pairs(self, level: float = 0.95) -> pd.DataFrame:
        """For each two models, the later's pseudo-R² less the earlier's, by an unadjusted paired t test."""
        r2 = self.pseudo_r2
        return pd.DataFrame(
            {"term": f"{later} - {earlier}", **mean_over_players(r2[later] - r2[earlier], level)}
            for earlier, later in itertools.combinations(r2.columns, 2)
        )

    def by_user(self) -> pd.DataFrame:
        """One row for each player and model: the held-out `loss`, `pseudo_r2`, and whether it `is_best`."""
        parts = {
            "loss": self.losses,
            "pseudo_r2": self.pseudo_r2,
            "is_best": wins(self.losses) > 0,
        }
        return pd.DataFrame({name: part.stack() for name, part in parts.items()}).reset_index()

    def summary(self) -> Summary:
        """The table, and what it rests on."""
        held_out = " or ".join(sorted({own.held_out for own in self.validations.values()}))
        table = self.tidy().round(4)
        return Summary(
            f"Choice models compared on {counted(self.n_decisions, 'decision')} of "
            f"{counted(len(self.losses), 'player')}, with {held_out} held out\n\n{format_table(table)}\n\n"
            "Pseudo-R² is 0 for random choice and 1 for perfect prediction. Differences are from the best\n"
            "model, with paired 95% intervals. Protected exceedance is the probability that a model is\n"
            "the most frequent among players."
        )

    def plot(self, ax: Any = None) -> Any:
        """Each player's held-out pseudo-R² under each model, and the means with their intervals."""
        from decisionstats.plots.choice import plot_pseudo_r2

        return plot_pseudo_r2(self.pseudo_r2, self.tidy().rename(columns={"pseudo_r2": "estimate"}), ax)


def wins(losses: pd.DataFrame) -> pd.DataFrame:
    """1 for each player's best model, shared where losses differ by the fits' tolerance alone."""
    is_best = losses.le(losses.min(axis=1) + 1e-6, axis=0)
    return is_best.div(is_best.sum(axis=1), axis=0)


def compare_models(
    models: Mapping[str, ChoiceFit | ChoiceValidation],
    *,
    folds: int | None = None,
    rng: Seed = None,
    workers: int | None = None,
    executor: Any = None,
) -> ChoiceComparison:
    """Cross-validate choice models, and compare them on the decisions that they all cover.

    Parameters
    ----------
    models : dict
        Names, with results of `choice_model` on the same data, or their `cross_validate`.
    folds : int, optional
        The most folds, 10 by default. Each holds out one or more games of every player.
    rng : int or numpy.random.Generator, optional
        Deals the games to folds at random. Without it they are dealt in order.
    workers, executor : optional
        As in `choice_model`.

    Returns
    -------
    decisionstats.choice.ChoiceComparison

    Examples
    --------
    >>> import decisionstats as dst
    >>> ds = dst.load_dataset("search_simulated").isel(user=range(6), function=[0, 1])
    >>> fits = {term: dst.choice_model(f"choice ~ {term}", ds) for term in ("from_centre", "from_best")}
    >>> dst.compare_models(fits).best
    'from_best'
    """
    is_named = isinstance(models, Mapping) and len({str(name) for name in models}) == len(models) > 1
    if not is_named or not all(isinstance(model, ChoiceFit | ChoiceValidation) for model in models.values()):
        raise DataError(
            "compare_models needs two or more results of choice_model by name, as in "
            '{"learning": a, "blind": b}. For regressions use anova.'
        )
    seed = None if rng is None else draw_seed(rng)
    validations = {
        str(name): model._cross_validate(folds=folds, rng=seed, workers=workers, executor=executor)
        if isinstance(model, ChoiceFit)
        else model
        for name, model in models.items()
    }
    keys = list(DIMS)
    shared = next(iter(validations.values())).losses[keys]
    for own in validations.values():
        shared = shared.merge(own.losses[keys])
    if shared.empty:
        raise DataError("The models have no decision in common. Fit them to the same data.")
    covered = {name: shared.merge(own.losses) for name, own in validations.items()}
    (first_name, first), *others = covered.items()
    for name, other in others:
        if not first[["option", "random_loss"]].equals(other[["option", "random_loss"]]):
            raise DataError(
                f"{first_name} and {name} differ in their choices or options. Fit them to the same data."
            )
    players = {name: player_losses(own).set_index("user") for name, own in covered.items()}
    losses, pseudo_r2 = (
        pd.DataFrame({name: own[column] for name, own in players.items()}).rename_axis(columns="model")
        for column in ("loss", "pseudo_r2")
    )
    return ChoiceComparison(validations, losses, pseudo_r2, len(shared))
