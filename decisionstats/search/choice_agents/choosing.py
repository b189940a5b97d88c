"""Play many games at once under a choice rule, by asking the model's own scorer about each next decision."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.candidates import nearest_candidates
from decisionstats.choice.games import Games, read_games
from decisionstats.choice.layout import Layout, lay_out
from decisionstats.choice.learners import Values
from decisionstats.choice.scoring import ChoiceRule, Scorer
from decisionstats.choice.terms import NEED_A_SCORE, option_names
from decisionstats.dataset.history import HISTORY_VARIABLES, history_variables
from decisionstats.pareto.settings import Settings
from decisionstats.search.arenas import Round
from decisionstats.search.choice_agents.coming_labels import ComingLabels

# The options scored at a time, which bounds the memory.
MOST_OPTIONS = 1_000_000


def play_choices(
    rule: ChoiceRule, values: Values, blank: xr.Dataset, rounds: Sequence[Round], draws: Floats
) -> tuple[Floats, Floats]:
    """The locations and scores, on (user, function, iteration).

    `blank` is the study before anybody chose. `values`, `rounds` and the uniform `draws` (game, decision)
    have an entry for each of its games, by user and then function.
    """
    columns = [name for name in rule.terms.formula.predictors if name not in option_names(blank)]
    games, budget = read_games(blank, columns), draws.shape[1]
    history = [name for name in columns if is_history(blank, name)]
    label_rule = Settings.of(blank, {}).rule(blank) if "pareto" in rule.terms.formula.predictors else None
    at_a_time, parts = max(1, MOST_OPTIONS // max(games.task.n_options, budget)), []
    for first in range(0, len(rounds), at_a_time):
        some = slice(first, first + at_a_time)
        own = {name: column[some] for name, column in values.items()}
        part = games.take(slice(first * budget, (first + at_a_time) * budget))
        labels = None if label_rule is None else ComingLabels(label_rule, part)
        parts.append(_play(rule, own, part, history, labels, rounds[some], draws[some]))
    locations, scores = (np.concatenate(part) for part in zip(*parts, strict=True))
    shape = (blank.sizes["user"], blank.sizes["function"], budget)
    return locations.reshape(*shape, -1), scores.reshape(shape)


def _play(
    rule: ChoiceRule,
    values: Values,
    games: Games,
    history: list[str],
    labels: ComingLabels | None,
    rounds: Sequence[Round],
    draws: Floats,
) -> tuple[Floats, Floats]:
    """Fills in the clicks, cells and scores of `games` as it goes."""
    task, (count, budget), starts = games.task, draws.shape, len(rounds[0].starts)
    firsts, field_of = games.first_click[:-1], task.field_of[games.places[games.first_click[:-1], 1]]
    locations, scores = np.zeros((count, budget, len(rounds[0].game.lower))), np.full((count, budget), np.nan)
    for step in range(budget):
        rows = firsts + step
        if step == 0 and not task.is_bandit:
            locations[:, 0] = [own.starts[0] for own in rounds]
        elif step < starts and games.offered is None and not _has_reach(games):
            locations[:, step] = [own.starts[step] for own in rounds]
        else:
            if step > 0:  # a stand-in for the coming choice, which is sure to be within reach
                games.clicks[rows], games.cells[rows] = games.clicks[rows - 1], games.cells[rows - 1]
            so_far = _so_far(games, history, scores, step)
            is_random = _is_undefined(rule, so_far, step) | (step < starts)
            if labels is not None:
                is_pareto = labels.at(step, locations)
                so_far.by_option["pareto"] = is_pareto.repeat(step + 1, axis=0)
                is_random |= ~is_pareto.any(axis=1)
            layout, probability = _probabilities(rule, values, so_far, is_random)
            chosen = _draw(probability, draws[:, step])
            locations[:, step] = chosen[:, None] if task.is_bandit else _places(layout, chosen, rounds)
        scores[:, step] = [
            own.score(location, step) for own, location in zip(rounds, locations[:, step], strict=True)
        ]
        games.scores[rows] = scores[:, step] if task.maximize else -scores[:, step]
        _note_choices(games, rows, field_of, locations[:, step])
    return locations, scores


def is_history(ds: xr.Dataset, name: str) -> bool:
    """Whether a variable comes from `add_history`, and is not the study's own column of that name."""
    return name in HISTORY_VARIABLES and "column" not in ds[name].attrs


def _has_reach(games: Games) -> bool:
    return any(field.candidates.reach is not None for field in games.task.fields)


def _so_far(games: Games, history: list[str], scores: Floats, step: int) -> Games:
    """The games up to a decision, which alone is modelled."""
    so_far = games.take(np.flatnonzero(games.places[:, 2] <= step))
    table = so_far.table
    if history:
        known = history_variables(scores[:, : step + 1], games.task.maximize)
        table = table.assign(**{name: known[name].ravel() for name in history})
    return replace(so_far, modelled=so_far.places[:, 2] == step, table=table)


def _is_undefined(rule: ChoiceRule, games: Games, step: int) -> Bools:
    """Whether each game's decision lacks a column. A fit leaves it out, and the player chooses at random."""
    needs_a_score = bool(set(rule.terms.formula.predictors) & set(NEED_A_SCORE))
    return games.table[games.modelled].isna().to_numpy().any(axis=1) | (needs_a_score and step == 0)


def _probabilities(rule: ChoiceRule, values: Values, games: Games, is_random: Bools) -> tuple[Layout, Floats]:
    """Each game's options, and numbers in proportion to their probabilities."""
    if not is_random.any():
        scorer = Scorer(rule, games)
        return scorer.layout, scorer.predict(values).probability
    layout = lay_out(games, rule.score_range)
    probability = layout.offered.astype(float)
    if (is_scored := ~is_random).any():
        own = {name: column[is_scored] for name, column in values.items()}
        probability[is_scored] = Scorer(rule, games.take(is_scored[games.game_of])).predict(own).probability
    return layout, probability


def _draw(probability: Floats, uniform: Floats) -> Ints:
    totals = probability.cumsum(axis=1)
    return (totals <= uniform[:, None] * totals[:, -1:]).sum(axis=1)


def _places(layout: Layout, chosen: Ints, rounds: Sequence[Round]) -> Floats:
    places = layout.locations()[:, np.arange(len(chosen)), chosen].T
    return np.abs(places.round()) if rounds[0].game.tiles else places


def _note_choices(games: Games, rows: Ints, field_of: Ints, locations: Floats) -> None:
    """As reading a dataset would place them."""
    if games.task.is_bandit:
        games.cells[rows] = locations[:, 0]
    for place, field in enumerate(games.task.fields):
        unit = field.to_unit_box(locations[field_of == place])
        games.clicks[rows[field_of == place]] = unit
        games.cells[rows[field_of == place]] = nearest_candidates(field.candidates.points, unit)[0]
