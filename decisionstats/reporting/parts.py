"""The pieces that a report is made of."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from decisionstats.errors import DecisionStatsError, DecisionStatsWarning
from decisionstats.results import format_number

MOST_ROWS = 60


@dataclass
class Part:
    """One analysis: a sentence on how to read it, then its blocks, or the reason that it has none."""

    title: str
    reading: str
    blocks: list[dict[str, Any]] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    refusal: str = ""
    method: str = ""

    def text(self, text: str) -> None:
        self.blocks.append({"kind": "text", "text": text})

    def printout(self, title: str, text: str) -> None:
        """A printed summary, folded away under `title`."""
        self.blocks.append({"kind": "printout", "title": title, "text": text})

    def figure(self, draw: Callable[[], Any], caption: str) -> None:
        from decisionstats.plots.export import as_data_url

        source, inches = as_data_url(draw)
        self.blocks.append({"kind": "figure", "source": source, "inches": inches, "caption": caption})

    def table(self, columns: Mapping[str, Any]) -> None:
        """A table from its headings and columns. A long one is cut, and says so."""
        frame = pd.DataFrame(columns)
        rows = [[_cell(value) for value in row] for row in frame.head(MOST_ROWS).itertuples(index=False)]
        self.blocks.append({"kind": "table", "headings": list(frame), "rows": rows})
        if len(frame) > MOST_ROWS:
            self.text(f"These are the first {MOST_ROWS} of {len(frame):,} rows.")


@dataclass
class Page:
    """A report as it is being put together."""

    title: str
    seed: int
    workers: int | None
    by: str | None
    parts: list[Part] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def part(self, title: str, reading: str) -> Iterator[Part]:
        """Add a part. It keeps the package's warnings, and the error if the data cannot support it."""
        part = Part(title, reading)
        self.parts.append(part)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", DecisionStatsWarning)
            try:
                yield part
            except DecisionStatsError as error:
                part.refusal = str(error)
        for warning in caught:
            if not issubclass(warning.category, DecisionStatsWarning):
                warnings.warn(warning.message, stacklevel=1)
            elif str(warning.message) not in part.cautions:
                part.cautions.append(str(warning.message))


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return format_number(value)
    return f"{value:,}" if type(value) is int else str(value)


def formatted(values: pd.Series, layout: str) -> list[str]:
    """Numbers in a format such as ".1%", with blanks for missing ones."""
    return ["" if pd.isna(value) else format(value, layout) for value in values]


def intervals(low: pd.Series, high: pd.Series, layout: str) -> list[str]:
    """Such as "0.12 to 0.30"."""
    return [
        a and b and f"{a} to {b}"
        for a, b in zip(formatted(low, layout), formatted(high, layout), strict=True)
    ]
