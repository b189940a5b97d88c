"""From a formula and a dataset to everything that is fitted: decisions, terms, parameters and effects."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.choice.plays import earlier_scores
from decisionstats.choice.fitting.batches import Batch, Workers, make_batches, split_players
from decisionstats.choice.fitting.complete_pooling import CompletePooling
from decisionstats.choice.fitting.fitter import Fitter
from decisionstats.choice.fitting.no_pooling import NoPooling
from decisionstats.choice.fitting.partial_pooling import PartialPooling
from decisionstats.choice.games import Games, read_games, score_range_of
from decisionstats.choice.layout import lay_out
from decisionstats.choice.learners import Learner, as_learner
from decisionstats.choice.parameters import (
    Effects,
    Parameter,
    Space,
    checked_values,
    require_parameter,
    weight,
)
from decisionstats.choice.scoring import ChoiceRule
from decisionstats.choice.terms import (
    BELIEFS,
    NEED_A_SCORE,
    ChoiceTerms,
    aliased,
    learn_effects,
    learn_terms,
    learns_from_rows,
    option_names,
    option_rows,
    parse_choice,
    parse_effects,
)
from decisionstats.errors import DataError, Note
from decisionstats.formula import Formula
from decisionstats.results import counted

POOLINGS: dict[str, type[Fitter]] = {
    "partial": PartialPooling,
    "none": NoPooling,
    "complete": CompletePooling,
}
# A weight's prior SD times its term's SD among a decision's options.
WEIGHT_PRIOR = 3.0
# The options from which levels and transforms are learnt, if there are more than one for each decision.
ROWS_FOR_LEVELS, ROWS_FOR_TRANSFORMS = 50_000, 4_000_000
MOST_PARAMETERS = 100


@dataclass(frozen=True, eq=False)
class ChoiceStudy:
    """The decisions that a model covers, and the model."""

    games: Games
    rule: ChoiceRule
    space: Space
    between: Effects
    within: Effects
    shown: tuple[str, ...]  # the fixed parameters that the user chose

    @property
    def game_rows(self) -> pd.DataFrame:
        """Each game's columns, at its first modelled decision."""
        return self.games.table.iloc[_first_modelled(self.games)]

    @property
    def player_rows(self) -> pd.DataFrame:
        """Each player's."""
        return self.game_rows.iloc[self.games.first_game[:-1]]

    @cached_property
    def by_player(self) -> Floats:
        """The (player, column) matrix of `between`, as the fitting sees it."""
        return self.between.standard(self.player_rows)

    @cached_property
    def by_game(self) -> Floats:
        """The (game, column) matrix of `within`."""
        return self.within.standard(self.game_rows)

    @property
    def effect_columns(self) -> list[str]:
        """What `between` and `within` read, other than the user."""
        return [name for name in dict.fromkeys([*self.between.reads, *self.within.reads]) if name != "user"]

    @property
    def effects(self) -> dict[tuple[int, int], str]:
        """The name of each (between column, within column), such as "groupb:halfy"; "" for the intercepts."""
        between, within = (["", *own.names[1:]] for own in (self.between, self.within))
        return {
            (a, q): ":".join(name for name in (between[a], within[q]) if name)
            for q in range(len(within))
            for a in range(len(between))
        }

    @cached_property
    def player_to_plain(self) -> Floats:
        """From a player's standard units to (within column, parameter) on the unbounded scales."""
        return np.kron(self.within.to_standard, np.diag(self.space.sds)).astype(float)

    @cached_property
    def population_to_plain(self) -> Floats:
        """The same for the population's (between column, within column, parameter) coefficients."""
        return np.kron(self.between.to_standard, self.player_to_plain).astype(float)

    def fitter(self, batches: list[Batch], pooling: str, prior: bool, workers: Workers) -> Fitter:
        """Of these players, with this pooling."""
        return POOLINGS[pooling](batches, self.space, self.by_player, prior, workers)

    def batches(self) -> list[Batch]:
        """The players, ready to be fitted."""
        return make_batches(self.games, self.rule, self.by_game)

    def on(self, ds: xr.Dataset, workers: int | None = None) -> "ChoiceStudy":
        """The same model on other data."""
        formula = parse_choice(self.rule.terms.formula.text, ds)
        games = covered_games(ds, formula, self.between.reads, self.within.reads, workers)[0]
        return replace(self, games=games)


def set_up(
    text: str,
    ds: xr.Dataset,
    learner: Any,
    workers: Workers,
    score_range: Any = None,
    between: str | None = None,
    within: str | None = None,
    prior: Mapping[str, Any] | None = None,
    fixed: Mapping[str, float] | None = None,
) -> tuple[ChoiceStudy, list[Batch], list[Note]]:
    """The study, its batches, and notes on what was left out."""
    formula = parse_choice(text, ds)
    by_player, by_game = parse_effects(between, "between", ds), parse_effects(within, "within", ds)
    beliefs = [name for name in BELIEFS if name in formula.variables]
    if beliefs and learner is None:
        raise formula.variables[beliefs[0]].error(
            f"{beliefs[0]} is a learner's belief: pass learner=, such as GaussianProcess() or DeltaRule()."
        )
    learner = as_learner(learner, needs_sd=beliefs != ["mean"]) if beliefs else None
    games, notes = covered_games(ds, formula, by_player.predictors, by_game.predictors, workers.workers)
    if learner is not None:
        require_learnable(learner, games)
    rule = ChoiceRule(_learn_terms(formula, games), learner, score_range_of(games, score_range))

    game_rows = games.table.iloc[_first_modelled(games)]
    player_effects = learn_effects(by_player, game_rows.iloc[games.first_game[:-1]], "between")
    game_effects = learn_effects(by_game, game_rows, "within")
    z = game_effects.standard(game_rows)
    _require_changes(game_effects, z, games)
    batches = make_batches(games, rule, z)
    fixed = {} if fixed is None else fixed
    space, lost = _space(rule, batches, prior or {}, fixed, workers)
    if len(space.free) * z.shape[1] > MOST_PARAMETERS:
        raise DataError(
            f"Each player would have {len(space.free) * z.shape[1]:,} parameters, and the limit is "
            f"{MOST_PARAMETERS}. Use fewer terms, or fewer conditions in within."
        )
    return ChoiceStudy(games, rule, space, player_effects, game_effects, tuple(fixed)), batches, notes + lost


def require_learnable(learner: Learner, games: Games) -> None:
    """Refuse a learner that cannot learn in this task."""
    if np.isnan(games.scores).all():
        raise DataError("A learner needs scores, and the data have none. Read the study with score=.")
    if learner.needs_places and games.task.is_bandit:
        raise DataError(
            f"{type(learner).__name__} needs places. For named options use MeanTracker or DeltaRule."
        )
    if not learner.needs_places and games.task.options_move:
        raise DataError(
            "With a reach on a continuous field no option stays in place, so use GaussianProcess."
        )


def covered_games(
    ds: xr.Dataset, formula: Formula, between: tuple[str, ...], within: tuple[str, ...], workers: int | None
) -> tuple[Games, list[Note]]:
    """The games, with the decisions modelled at which every column is defined."""
    own = [name for name in formula.predictors if name not in option_names(ds)]
    games = read_games(ds, list(dict.fromkeys([*own, *between, *within])))
    defined, notes = games.table.notna().all(axis=1).to_numpy(), []
    for values in games.by_option.values():
        is_missing = pd.isna(values) if games.offered is None else pd.isna(values) & games.offered
        defined = defined & ~is_missing.any(axis=1)
    if set(formula.predictors) & set(NEED_A_SCORE):
        defined = defined & ~np.isnan(earlier_scores(games.first_click, games.scores)[0])
    if "pareto" in formula.predictors:
        games, is_labelled = _with_pareto(games, ds, workers)
        defined = defined & is_labelled
    covered = games.modelling(defined)
    if not covered.modelled.any():
        raise DataError("No decision is left to model: each is given, a search's first, or lacks a column.")
    if len(left_out := games.task.users.difference(covered.users)):
        notes.append(
            Note(
                f"Left out for having no decision to model, or a missing column: "
                f"{counted(len(left_out), 'player')}, such as {str(left_out[0])!r}.",
                kind="dropped",
            )
        )
    rows = np.flatnonzero(covered.modelled)
    _require_constant(covered, rows, between, covered.places[rows, 0], "between", "player", "within=")
    _require_constant(covered, rows, within, covered.game_of[rows], "within", "game", "the formula")
    return covered, notes


def _with_pareto(games: Games, ds: xr.Dataset, workers: int | None) -> tuple[Games, Bools]:
    """Add each candidate's would-be label. The warm-up has none."""
    from decisionstats.pareto.labels import pareto_candidates

    by_game, labels = pareto_candidates(ds, workers), np.zeros((len(games.cells), games.task.n_options), bool)
    for first, end in zip(games.first_click[:-1], games.first_click[1:], strict=True):
        if (own := by_game.get(tuple(games.places[first, :2].tolist()))) is not None:
            labels[first:end, : own.shape[1]] = own[games.places[first:end, 2]]
    return replace(games, by_option=games.by_option | {"pareto": labels}), np.asarray(labels.any(axis=1))


def _first_modelled(games: Games) -> Ints:
    rows = np.flatnonzero(games.modelled)
    return rows[np.searchsorted(rows, games.first_click[:-1])]


def _require_constant(
    games: Games, rows: Ints, names: tuple[str, ...], owner: Ints, keyword: str, unit: str, instead: str
) -> None:
    for name in names:
        codes = pd.factorize(games.table[name])[0][rows]
        if (changes := (np.diff(codes) != 0) & (np.diff(owner) == 0)).any():
            raise DataError(
                f"{keyword} needs one value a {unit}, but {name} changes at "
                f"{games.name(rows[changes.argmax() + 1])}. Put it in {instead} instead."
            )


def _require_changes(within: Effects, z: Floats, games: Games) -> None:
    from_first = (z - z[games.first_game[games.player_of]])[:, 1:]
    if lost := aliased(from_first.T @ from_first):
        raise DataError(
            f"{within.names[1 + lost[0]]} never changes between a player's games. Put it in between=."
        )


def _learn_terms(formula: Formula, games: Games) -> ChoiceTerms:
    """From every option of every decision or, in a large study, from some that cycle through the options."""
    needs_all = learns_from_rows(formula) or "option" in formula.predictors or games.by_option
    each = max(1, (ROWS_FOR_TRANSFORMS if needs_all else ROWS_FOR_LEVELS) // int(games.modelled.sum()))
    sample = []
    for _, _, part in split_players(games):
        layout = lay_out(part, "running")
        cells, counts = np.flatnonzero(layout.offered), layout.offered.sum(axis=1)
        if each < counts.max():
            # Steps of the golden ratio spread evenly, and keep time with no game's length.
            share = (np.arange(len(counts) * each) * 0.6180339887498949 % 1).reshape(-1, each)
            cells = cells[
                ((np.cumsum(counts) - counts)[:, None] + share * counts[:, None]).astype(int).ravel()
            ]
        sample.append(option_rows(formula, layout, cells))
    return learn_terms(formula, pd.concat(sample, ignore_index=True))


def _spread(batch: Batch, values: dict[str, float]) -> tuple[Floats, Floats]:
    """Σ over decisions of the terms' covariance among options, and each term's size to judge rounding by."""
    scorer, count = batch.scorer(), len(batch.within)
    each = {name: np.full(count, value) for name, value in values.items()}
    information = scorer.score(np.arange(count), [each]).information.sum(axis=0)
    squares = np.append(np.einsum("ij,ij->i", scorer.decisions.columns, scorer.decisions.columns), 1.0)
    return information[:-1, :-1], squares[scorer.decisions.column_of]


def _space(
    rule: ChoiceRule,
    batches: list[Batch],
    prior: Mapping[str, Any],
    fixed: Mapping[str, float],
    workers: Workers,
) -> tuple[Space, list[Note]]:
    """The parameters and their priors. A term that cannot be estimated is named, and held at 0."""
    names, formula = rule.terms.names, rule.terms.formula
    in_tiles = batches[0].games.task.in_tiles
    learnt = {} if rule.learner is None else rule.learner.priors(in_tiles)
    if len(every := pd.Index([*names, *learnt, "lapse"])) > every.nunique():
        raise DataError(f"Two parameters would be named {every[every.duplicated()][0]}; rename a column.")
    priors = rule.parameters(in_tiles)
    pinned = {} if rule.learner is None else rule.learner.pinned
    held = pinned | dict.fromkeys(formula.offsets, 1.0) | checked_values(fixed, priors, "fixed")

    at_random = dict.fromkeys(priors, 0.0) | {
        name: held.get(name, own.median) for name, own in learnt.items()
    }
    spreads = workers.map(partial(_spread, values=at_random), batches, what="Checking terms")
    products, squares = (np.sum(parts, axis=0) for parts in zip(*spreads, strict=True))
    if not np.isfinite(products).all():
        raise DataError("The learner's beliefs, or a term, are not finite; check the learner and the units.")
    notes = []
    for place in np.flatnonzero(np.diag(products) <= 1e-24 * squares).tolist():
        if names[place] not in held:
            held[names[place]] = 0.0
            notes.append(_unestimated(names[place], "is the same for all of a decision's options"))
    varying = [place for place, name in enumerate(names) if name not in held]
    for lost in aliased(products[np.ix_(varying, varying)]):
        held[names[varying[lost]]] = 0.0
        notes.append(_unestimated(names[varying[lost]], "is a sum of earlier terms"))
    if len(notes) == len(names):
        raise DataError(f"No term can be estimated. {notes[0]} A decision's own column needs an interaction.")

    decisions = sum(int(batch.games.modelled.sum()) for batch in batches)
    for place in varying:
        priors[names[place]] = weight(WEIGHT_PRIOR / float(np.sqrt(products[place, place] / decisions)))
    priors |= {name: _own_prior(name, given, priors) for name, given in prior.items()}
    return Space({name: own for name, own in priors.items() if name not in held}, held), notes


def _unestimated(name: str, reason: str) -> Note:
    return Note(f"{name} {reason}, so its weight cannot be estimated and it was left out.", kind="aliased")


def _own_prior(name: str, given: Any, priors: dict[str, Parameter]) -> Parameter:
    require_parameter(name, priors, "prior")
    try:
        median, sd = (float(number) for number in given)
    except (TypeError, ValueError):
        raise DataError(f"The prior of {name} must be (median, sd), not {given!r}.") from None
    return replace(priors[name], median=median, sd=sd)
