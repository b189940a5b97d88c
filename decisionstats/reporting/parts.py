"""The one shape of a report's parts, and the tables and figures that fill them."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from decisionstats.errors import DecisionStatsError, DecisionStatsWarning, Message
from decisionstats.reporting.chart import Chart, lay_out
from decisionstats.reporting.claims import Claim, Measure

MOST_ROWS = 200
# The percentage of a bar's width that is left free at each end.
BAR_PADDING = 4


class Bar(NamedTuple):
    """An estimate and its interval in words, and as percentages of the column's width."""

    number: str
    interval: str
    estimate: float | None
    low: float | None
    high: float | None
    null: float | None


@dataclass(frozen=True)
class ShownTable:
    """`columns` are the cells that the page shows, and `frame` is what its CSV file holds."""

    caption: str
    columns: Mapping[str, Sequence[Any]]
    frame: pd.DataFrame
    kind = "table"

    @property
    def rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*self.columns.values(), strict=True))[:MOST_ROWS]


@dataclass(frozen=True)
class Figure:
    """`frame` is what its CSV file holds."""

    caption: str
    chart: Chart
    frame: pd.DataFrame
    kind = "figure"


class Text(NamedTuple):
    """A paragraph, or with `kind="lines"` text whose lines and indents matter."""

    text: str
    kind: str = "paragraph"


@dataclass
class Part:
    """What one analysis found, or the reason that it could not run.

    `methods` are sentences on what ran, and `calls` the same as lines of Python.
    """

    title: str
    reading: str
    blocks: list[ShownTable | Figure | Text] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    cautions: list[Message] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    refusal: Message | None = None

    def text(self, text: str, kind: str = "paragraph") -> None:
        self.blocks.append(Text(text, kind))

    def table(self, caption: str, frame: pd.DataFrame, columns: Mapping[str, Any]) -> None:
        self.blocks.append(ShownTable(caption, {name: list(cells) for name, cells in columns.items()}, frame))

    def estimates(
        self,
        caption: str,
        frame: pd.DataFrame,
        columns: Mapping[str, Any],
        heading: str,
        measure: Measure,
        null: float | None = None,
    ) -> None:
        """A table whose last column draws each `estimate` and its interval, against `null` if given."""
        self.table(caption, frame, {**columns, f"{heading} (95% interval)": _bars(frame, measure, null)})

    def curves(
        self,
        caption: str,
        frame: pd.DataFrame,
        x: str,
        labels: tuple[str, str],
        bands: str = "95% intervals",
        **drawing: Any,
    ) -> None:
        """`estimate` over the column `x`, with a curve for each `group` if there is that column.

        `labels` name the axes, and have no room for users' text. `drawing` is for `lay_out`.
        """
        groups = frame.groupby("group", observed=True, sort=False) if "group" in frame else [("", frame)]
        chart = lay_out([(str(name), own) for name, own in groups], x, labels, **drawing)
        if any(line.band for line in chart.lines):
            caption += f" Bands are {bands}."
        self.blocks.append(Figure(caption, chart, frame))

    @contextmanager
    def optional(self, what: str) -> Iterator[None]:
        """If the data cannot support this piece of the part, say why, and keep the rest."""
        try:
            yield
        except DecisionStatsError as error:
            self.cautions.append(Message(f"No {what}. ", error.message))


@dataclass(frozen=True)
class Analysis:
    """A part's title, a few sentences on how to read it, and the function that fills it from a study."""

    title: str
    reading: str
    fill: Callable[[Any, Part], None]

    def run(self, study: Any) -> Part:
        """A part that fails keeps nothing but the reason, so the page never describes what did not run."""
        part = Part(self.title, self.reading)
        try:
            with kept_notes(part.cautions):
                self.fill(study, part)
        except DecisionStatsError as error:
            return Part(self.title, self.reading, refusal=error.message)
        return part


def analysis(title: str, reading: str) -> Callable[[Callable[[Any, Part], None]], Analysis]:
    """Make a function of (study, part) an `Analysis`."""
    return partial(Analysis, title, reading)


@contextmanager
def kept_notes(notes: list[Any]) -> Iterator[None]:
    """Add the package's warnings to `notes` instead of showing them. Others pass through."""
    caught: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", DecisionStatsWarning)
            yield
    finally:
        for warning in caught:
            if not isinstance(warning.message, DecisionStatsWarning):
                warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
            elif warning.message.note not in notes:
                notes.append(warning.message.note)


def _bars(frame: pd.DataFrame, measure: Measure, null: float | None) -> list[Bar]:
    values = frame[["estimate", "conf_low", "conf_high"]].astype(float).assign(null=null).astype(float)
    finite = values.where(np.isfinite(values))
    low, high = finite.min(axis=None), finite.max(axis=None)
    places = BAR_PADDING + (100 - 2 * BAR_PADDING) * (finite - low) / ((high - low) or 1)
    if len(frame) == 1 and null is None:  # a lone bar has nothing to be read against
        places[:] = np.nan
    sign = "+" if null == 0 else "-"
    return [
        Bar(
            measure.number(row["estimate"], sign),
            measure.interval(row, sign),
            *(None if np.isnan(place) else round(place, 1) for place in own),
        )
        for row, own in zip(values.to_dict("records"), places.to_numpy().tolist(), strict=True)
    ]
