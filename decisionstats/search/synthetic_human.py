"""An agent that optimises when a model of people's decisions says that they would."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats
from decisionstats.dataset.history import HISTORY_VARIABLES, history_variables
from decisionstats.dataset.schema import spare_name
from decisionstats.errors import DataError, require_choice
from decisionstats.formula import as_factor
from decisionstats.models.base import FittedModel
from decisionstats.search.agents import MixingAgent
from decisionstats.search.protocol import Game

SUPPLIED = ("iteration", "function", *HISTORY_VARIABLES)


@dataclass(frozen=True, eq=False)
class SyntheticHuman(MixingAgent):
    """A fitted model decides each step: Pareto means one `BayesOpt` step, and otherwise a uniform draw.

    Parameters
    ----------
    model
        A `tree`, `glm`, `glmer` or `bayes_glmer` of `pareto`. Its predictors are among `iteration`,
        `function` and the variables of `add_history`. `user` may be the group of a
        ``(… | user)`` term; the agent is then a new user.
    sample : bool
        Draw each step with the model's probability. By default the likelier class is taken, as in Candelieri
        et al. (2022), and Pareto in a tie.
    beta : float
        As in `BayesOpt`.

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> table = pd.DataFrame({"iteration": range(4, 12), "pareto": [1, 1, 1, 0, 0, 0, 0, 0]})
    >>> human = dst.SyntheticHuman(dst.tree("pareto ~ iteration", table))
    >>> dst.simulate_search("levy", human, runs=1, budget=8, rng=0)["bo_step"].values.ravel()
    array([nan, nan, nan,  1.,  1.,  1.,  0.,  0.])
    """

    model: FittedModel = field(repr=False)
    sample: bool = field(default=False, kw_only=True)
    # A call to a model costs several optimising steps, whatever its number of rows.
    runs_together: ClassVar[int] = 30

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("sample", self.sample, (False, True))
        if not isinstance(self.model, FittedModel) or self.model.event is None:
            raise DataError(
                "SyntheticHuman needs a fitted model of a binary response, such as "
                'tree("pareto ~ acr + iteration", ds).'
            )
        if "habit" in self.model.predictors:
            raise DataError(
                "SyntheticHuman cannot use a pareto_model, or any model of habit: habit is fitted to all of "
                "a player's clicks, later ones included, so no simulation has it before a decision. Fit "
                'pareto itself with glm or glmer, such as glmer("pareto ~ acr_scaled + (1 | user)", ds, '
                'family="binomial").'
            )
        allowed = SUPPLIED if "user" in self._fixed_columns else (*SUPPLIED, "user")
        if lacking := [name for name in self.model.predictors if name not in allowed]:
            raise DataError(
                f"The model needs {', '.join(lacking)}, which a simulation cannot supply before a decision. "
                f"Fit it on some of {', '.join(SUPPLIED)}; user can be the group of a (1 | user) term."
            )

    @cached_property
    def _fixed_columns(self) -> set[str]:
        """The columns that are more than the group of a group term, so that a new level has no meaning."""
        formula = self.model.frame.formula
        effects = [term for group in formula.groups for term in group.effects.terms]
        labels = [label for term in (*formula.fixed.terms, formula.offsets, *effects) for label in term]
        return {name for label in labels for name in formula.variables[label].columns()}

    @cached_property
    def _known(self) -> dict[str, tuple[str, ...]]:
        used = {"user", "function"}.intersection(self.model.predictors)
        return {name: as_factor(self.model.rows[name]).levels for name in used}

    def require_playable(self, game: Game) -> None:
        super().require_playable(game)
        if "function" in self._fixed_columns and game.name not in self._known["function"]:
            raise DataError(
                f"The model depends on function and has not seen {game.name!r}. Play the functions that it "
                "was fitted to, or fit it without function."
            )

    def chances(self, game: Game, scores: Floats) -> Floats:
        if scores.shape[1] < 2 and "score_change" in self.model.predictors:
            raise DataError("The model needs score_change, and so two earlier scores; use starts=2 or more.")
        history = history_variables(np.column_stack([scores, np.full(len(scores), np.nan)]), game.maximize)
        supplied: dict[str, Any] = {name: values[:, -1] for name, values in history.items()} | {
            "iteration": scores.shape[1] + 1,
            "function": game.name,
            "user": spare_name("simulated", self._known.get("user", ())),
        }
        rows = pd.DataFrame(
            {name: supplied[name] for name in self.model.predictors}, index=range(len(scores))
        )
        pareto = self.model.predict(rows)
        if self.model.event == "Not-Pareto":
            pareto = 1 - pareto
        return pareto if self.sample else (pareto >= 0.5).astype(float)
