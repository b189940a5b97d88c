"""Numbers in words, and which of a page's claims the evidence supports."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from decisionstats._numerics.multiplicity import adjust_p_values
from decisionstats._numerics.student import t_p_value
from decisionstats.results import counted

# For each family of tests. The findings that open a page are two families, so together they keep to 5%.
ALPHA = 0.025
UNCORRECTED_ALPHA = 0.05
MOST_SIZES = 3
MOST_OPENING = 8
MOST_DIGITS = 7


@dataclass(frozen=True)
class Measure:
    """A quantity, and how the page writes it.

    Attributes
    ----------
    name : str
        As it stands in a sentence.
    factor : float
        100 for a share that is written in percent or points.
    unit : str
        Follows a difference, as " points" does.
    margin : float
        How far the method itself can be off. A claim must clear it.
    limits : tuple of float
        The values that a mean can take, where its interval is cut.
    """

    name: str
    decimals: int
    factor: float = 1
    unit: str = ""
    margin: float = 0
    limits: tuple[float, float] = (-math.inf, math.inf)

    def within_limits(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of means, with no interval that reaches an impossible value."""
        return table.assign(**{end: table[end].clip(*self.limits) for end in ("conf_low", "conf_high")})

    def number(self, value: float, sign: str = "-") -> str:
        """Blank if it is missing. `sign="+"` marks positive numbers too."""
        if pd.isna(value):
            return ""
        is_everyday = abs(value) < 10**MOST_DIGITS and self.decimals <= MOST_DIGITS
        layout = f",.{self.decimals}f" if is_everyday else ".3g"
        return f"{self.factor * value:{sign}z{layout}}".replace("-", "−")

    def interval(self, row: Any, sign: str = "-") -> str:
        """Such as "0.12 to 0.30", from a row's `conf_low` and `conf_high`."""
        low, high = self.number(row["conf_low"], sign), self.number(row["conf_high"], sign)
        return f"{low} to {high}" if low and high else ""

    def size(self, row: Any, sign: str = "+") -> str:
        """Such as "+5.2 points (95% interval +3.1 to +7.3)"."""
        interval = self.interval(row, sign)
        uncertainty = f"95% interval {interval}" if interval else "no interval"
        if 0 < max(row["conf_low"], -row["conf_high"]) <= self.margin:
            uncertainty += (
                f", whose near end is within the method's own error of {self.factor * self.margin:g}"
            )
        return f"{self.number(row['estimate'], sign)}{self.unit} ({uncertainty})"

    def p_value(self, row: Any) -> float:
        """Of an `estimate` no further from 0 than the margin, by its `std_error` and `df`."""
        if not row["std_error"] > 0:
            return math.nan
        return float(t_p_value(max(abs(row["estimate"]) - self.margin, 0) / row["std_error"], row["df"]))

    def p_value_of_gain(self, row: Any) -> float:
        """The same, where only a positive estimate counts."""
        return self.p_value({**row, "estimate": max(row["estimate"], 0)})


def decimals_for(values: pd.Series) -> int:
    """Enough to show a hundredth of the values' standard deviation."""
    spread = values.std()
    return max(0, 2 - math.floor(math.log10(spread))) if 0 < spread < math.inf else 2


class Claim(NamedTuple):
    """One test, worded for either outcome. Claims with the same `unclear` make one finding.

    `topic` names it for programs. A `p_value` of None marks a plain description, which is no test.
    A comparison of groups has their column as `by`, and what was compared as `measure`.
    """

    topic: str
    clear: str
    unclear: str
    size: str
    p_value: float | None
    is_headline: bool = True
    by: str = ""
    measure: str = ""

    @property
    def family(self) -> str:
        """The tests that are corrected together."""
        if not self.is_headline:
            return "exploratory"
        return "groups" if self.topic == "groups" else "all players"


class Finding(NamedTuple):
    """What the page says of one or more claims. It has a `by` if it may share a line with others."""

    topic: str
    lead: str
    detail: str
    is_clear: bool
    is_headline: bool
    by: str = ""
    measure: str = ""


def weigh(claims: Sequence[Sequence[Claim]]) -> list[list[Finding]]:
    """Each part's findings. A claim is clear if it survives Holm's correction within its family."""
    every = [claim for own in claims for claim in own]
    p_values = pd.Series([claim.p_value for claim in every], dtype=float)
    adjusted = p_values.groupby(np.array([claim.family for claim in every])).transform(adjust_p_values)
    survives, findings = iter(adjusted < ALPHA), []
    for own in claims:
        alike: dict[str, list[tuple[Claim, bool]]] = {}
        for claim in own:
            alike.setdefault(claim.unclear, []).append((claim, next(survives)))
        findings.append([_finding(judged) for judged in alike.values()])
    return findings


def opening(findings: Sequence[Sequence[Finding]]) -> list[tuple[int, Finding]]:
    """The findings that open the page, each after its part's number.

    What is clear comes first. With groups, their comparison is the study's question. If there are too many
    to take in, a column's comparisons that are not even suggestive become one.
    """
    chosen = [(number, one) for number, own in enumerate(findings, 1) for one in own if one.is_headline]
    if len(chosen) > MOST_OPENING:
        unclear: dict[str, list[tuple[int, Finding]]] = {}
        for number, one in chosen:
            if one.by:
                unclear.setdefault(one.by, []).append((number, one))
        chosen = [(number, one) for number, one in chosen if not one.by]
        for by, own in unclear.items():
            number, first = own[0]
            if own[1:]:
                measures = "; ".join(one.measure for _, one in own)
                first = first._replace(
                    lead=f"No clear difference by {by} in these",
                    detail=f"{measures}. Their parts give the sizes and intervals.",
                )
            chosen.append((number, first))
    return sorted(chosen, key=lambda pair: (not pair[1].is_clear, pair[1].topic != "groups"))


def count_tests(claims: Sequence[Sequence[Claim]]) -> Counter[str]:
    """The number of tests in each family."""
    return Counter(claim.family for own in claims for claim in own if not pd.isna(claim.p_value))


def _finding(judged: list[tuple[Claim, bool]]) -> Finding:
    judged = sorted(judged, key=lambda pair: np.nan_to_num(np.array(pair[0].p_value, float), nan=1).item())
    first, is_clear = judged[0]
    clear = [claim.size for claim, survives in judged if survives]
    detail = "; ".join(clear[:MOST_SIZES] or [first.size])
    if first.p_value is None:
        return Finding(first.topic, first.clear, f"{detail}.", True, first.is_headline)
    if not is_clear:
        detail += f", the closest call of {len(judged)} pairs." if judged[1:] else "."
        if first.p_value < UNCORRECTED_ALPHA:
            detail += " That is suggestive, but among this page's many tests it could be chance."
            return Finding(first.topic, first.unclear, detail, False, first.is_headline)
        return Finding(first.topic, first.unclear, detail, False, first.is_headline, first.by, first.measure)
    detail += "."
    if len(clear) > MOST_SIZES:
        detail += f" The table has {counted(len(clear) - MOST_SIZES, 'more clear pair')}."
    if len(clear) < len(judged):
        detail += f" Not clear: {counted(len(judged) - len(clear), 'other pair')}."
    return Finding(first.topic, first.clear, detail, True, first.is_headline)
