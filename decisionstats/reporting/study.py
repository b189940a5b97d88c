"""A dataset made ready for a report: its kind, its labels and history, and its groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats.dataset.frames import as_frame, column_names
from decisionstats.dataset.history import add_history
from decisionstats.dataset.movement import add_movement
from decisionstats.dataset.names import require_columns
from decisionstats.dataset.schema import DIMS, has_options, observed, with_all_dims
from decisionstats.dataset.task import bounds_notes, given_of
from decisionstats.errors import DataError, DecisionStatsError, Keyword, Message, Note
from decisionstats.reporting.groups import ByColumn, grouping_of
from decisionstats.reporting.parts import Part, kept_notes
from decisionstats.reporting.rounds import functions_are_shared

if TYPE_CHECKING:
    from decisionstats.maps import DecisionMap
    from decisionstats.pareto.variants import LabelledVariant

# Groups made from these would differ by construction.
OUTCOMES = ("score", "choice", "pareto", "pareto_cell", "habit", "front_distance", "ratio", "guess")
# The settings to try beside the label's own. They share its fits, so they cost little.
VARY: dict[str, list[Any]] = {
    "threshold": [1e-6, 1e-4, 1e-2],
    "kernels": ["squared_exponential", "exponential"],
    "uncertainty": ["inverse_distance", "sd"],
}


@dataclass
class Study:
    """What every analysis reads.

    Attributes
    ----------
    kind : {"search", "bandit", "guessing"}
    notes : list of Note
        The warnings on the data as a whole.
    steps : list of str
        The lines of Python that prepared `ds`.
    variants : list or None
        The labels under `VARY`, if the report labelled the study.
    """

    ds: xr.Dataset
    kind: str
    groupings: list[ByColumn]
    seed: int
    workers: int | None
    notes: list[Note] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    variants: "list[LabelledVariant] | None" = None
    _failure: Message | None = None

    @cached_property
    def rows(self) -> pd.DataFrame:
        """One row a decision, with the index of the groupings' labels."""
        return as_frame(self.ds)

    @cached_property
    def shares_functions(self) -> bool:
        """False if the functions are only each player's rounds."""
        return self.kind == "search" and functions_are_shared(self.ds)

    @cached_property
    def crowd(self) -> "DecisionMap":
        """The decision map of all players."""
        from decisionstats.maps import decision_map

        return decision_map(self.ds)

    def values(self, values: pd.Series) -> pd.DataFrame:
        """The decisions that players made and that have a value: `user`, `function`, `iteration`, `value`."""
        rows = self.rows[list(DIMS)].assign(value=values.astype(float))
        return rows[rows["value"].notna() & (rows["iteration"] > given_of(self.ds))]

    def with_groups(self, **labels: pd.Series) -> xr.Dataset:
        """The dataset with these categorical columns of `rows` as variables of the study's own."""
        ds, real = self.ds.drop_vars(labels, errors="ignore"), observed(self.ds).to_numpy()
        for name, column in labels.items():
            values = np.full(real.shape, np.nan, object)
            values[real] = column.reindex(self.rows.index).to_numpy(object)
            attrs = {"column": name, "categories": list(column.cat.categories)}
            ds[name] = xr.Variable(DIMS, values, attrs)
        return ds

    def require(self, *names: str) -> None:
        """Refuse a part for lack of a variable, with the reason that it is lacking."""
        for name in names:
            if name not in self.ds and self._failure:
                raise DataError(self._failure)
            if name not in self.ds:
                lacking = "clicks' locations" if name in ("location", "step") else "scores"
                raise DataError(f"The data do not hold the {lacking}.")
            if name == "pareto" and not self.ds[name].notnull().any():
                raise DataError(
                    "No decision has a label: each game ends within the warm-up, or lacks an early click or "
                    "score."
                )

    def require_players(self, rows: pd.DataFrame, least: int) -> None:
        """Refuse a part that has too few players in `rows`."""
        if (count := rows["user"].nunique()) < least:
            raise DataError(
                f"This needs at least {least} players with such decisions, and there are {count}."
            )

    def note_pooling(self, part: Part) -> None:
        """Say so in a part that does not compare the groups."""
        if self.groupings:
            part.text("This part pools the groups.")

    def apply(self, function: Callable[..., xr.Dataset], **unscripted: Any) -> None:
        """Replace the dataset by a function of it, and note that for the script, without the keywords."""
        self.ds = function(self.ds, **unscripted)
        self.steps.append(f"ds = {call(function.__name__, 'ds')}")


def call(function: str, /, *arguments: str, **keywords: Any) -> str:
    """A call of the package as Python. `arguments` are code already; the keywords' values stay data."""
    written = [*arguments, *(f"{name}={value!r}" for name, value in keywords.items())]
    return f"dst.{function}({', '.join(written)})"


def prepare(ds: xr.Dataset, by: Sequence[str], seed: int, workers: int | None) -> Study:
    """Label a search and add its history and movement, or turn guesses into ratios."""
    ds = with_all_dims(ds).transpose(*DIMS, ...).compute()
    if not observed(ds).any():
        raise DataError("The dataset holds no decision to report on.")
    require_columns(by, column_names(ds), Keyword("by"))
    for name in by:
        if name in OUTCOMES:
            raise DataError(Keyword("by", name), " is an outcome that the report analyses; name a condition.")
    rows = as_frame(ds, ["user", *by])
    study = Study(ds, _kind(ds), [grouping_of(name, rows) for name in by], seed, workers)
    study.notes += bounds_notes(ds)
    with kept_notes(study.notes):
        if study.kind == "search":
            _label(study)
        if study.kind != "guessing":
            _describe_decisions(study)
        elif "ratio" not in ds:
            from decisionstats.maps import split_ratios

            study.apply(split_ratios)
    # The groups were read before any column had to give up its name, so that changes nothing on the page.
    study.notes = [note for note in study.notes if note.kind != "renamed"]
    return study


def _kind(ds: xr.Dataset) -> str:
    if "pareto" in ds or "location" in ds:
        return "search"
    if has_options(ds):
        return "bandit"
    if "ratio" in ds or "guess" in ds:
        return "guessing"
    raise DataError(
        "A report needs clicks (give ",
        Keyword("location"),
        " and ",
        Keyword("bounds"),
        "), named options (give ",
        Keyword("choice"),
        "), or a column called pareto, guess or ratio. ",
        f"The data have {', '.join(map(str, ds.data_vars))}.",
    )


def _label(study: Study) -> None:
    """Label the study if it needs it, together with the variants that share its fits."""
    from decisionstats.pareto.labels import with_labels
    from decisionstats.pareto.settings import Settings
    from decisionstats.pareto.variants import label_variants

    ds = study.ds
    has_twin = "habit" in ds and "pareto_cell" in ds
    if "pareto" in ds and (has_twin or "chance" not in ds or "location" not in ds):
        return
    study.variants = label_variants(ds, VARY, study.workers, "label_pareto")
    own = study.variants[0]
    study.ds = with_labels(ds, own.labels, own.variant.settings)
    recorded = vars(Settings.of(ds, {})) if Settings.are_recorded(ds) else {}
    settings = {
        name: value.tolist() if hasattr(value, "tolist") else value for name, value in recorded.items()
    }
    study.steps.append(f"ds = {call('label_pareto', 'ds', **settings)}")
    if "pareto" in ds:
        words = "The labels came without score-blind twins, so they were made again with the settings below."
        study.notes.append(Note(words, kind="relabelled"))


def _describe_decisions(study: Study) -> None:
    try:
        if "score" in study.ds:
            study.apply(add_history)
        if "location" in study.ds or study.kind == "bandit":
            study.apply(add_movement, workers=study.workers)
    except DecisionStatsError as error:
        study._failure = error.message
