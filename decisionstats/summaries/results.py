"""Means over players, and the players' own."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats.dataset.schema import spare_name
from decisionstats.errors import DataError, Note
from decisionstats.results import Result, Summary, counted, format_number, format_table, result

MOST_PRINTED_CELLS = 60
MOST_WIDE_VALUES = 50_000_000
METHODS = {"t": "t intervals", "skew": "t intervals, allowing for skew", "share": "Wilson intervals"}


class PlayerCells(NamedTuple):
    """One entry for each player in each cell, cell by cell. `keys % len(users)` is the player."""

    users: pd.Index
    keys: Ints
    means: Floats
    decisions: Ints


@result
class PlayerMeans(Result):
    """What `summarize` found.

    Attributes
    ----------
    response : str
    terms : tuple of str
        The columns of `tidy` that tell its cells apart.
    notes : tuple of Note
    """

    formula: str
    response: str
    terms: tuple[str, ...]
    _table: pd.DataFrame
    _players: PlayerCells
    level: float
    interval: str
    notes: tuple[Note, ...]

    def tidy(self) -> pd.DataFrame:
        """One row a cell: its terms, then the mean over players with its interval, and the players' `sd`.

        A cell with one player has no interval, nor has a mean on which all agree. A term that was cut
        into bins holds each bin's mean, beside its range.
        """
        return self._table.copy()

    def by_user(self, *, wide: bool = True) -> pd.DataFrame:
        """Each player's own means, one row a person.

        A term that is the same throughout each player, such as a group, stays a column. The others are
        spread over columns, such as `score_1` and `score_2`. ``wide=False`` gives one row for each player
        and cell, with `n_decisions`.
        """
        player, cell = self._places()
        order = np.argsort(player, kind="stable")
        player, cell = player[order], cell[order]
        users, means = self._players.users, self._players.means[order]
        user = str(users.name)
        terms = self._table[[term for term in self.terms if term != user]]
        long = terms.take(cell).reset_index(drop=True)
        long.insert(0, user, users.take(player))
        if not wide:
            long[spare_name(self.response, long)] = means
            return long.assign(n_decisions=self._players.decisions[order])

        is_first = np.diff(player, prepend=-1) != 0
        within = [term for term in terms if (np.diff(pd.factorize(long[term])[0]) != 0)[~is_first[1:]].any()]
        people = long.loc[is_first].drop(columns=within).reset_index(drop=True)
        if not within:
            return people.assign(**{spare_name(self.response, people): means})
        spread = terms.groupby(within, observed=True)
        if len(people) * spread.ngroups > MOST_WIDE_VALUES:
            raise DataError(f"One row a person would take {spread.ngroups:,} columns; pass wide=False.")
        values = np.full((len(people), spread.ngroups), np.nan)
        values[np.cumsum(is_first) - 1, spread.ngroup().to_numpy()[cell]] = means
        names = list(people)
        for levels in spread.size().index.to_frame().itertuples(index=False):
            short = (format_number(one) if isinstance(one, float) else str(one) for one in levels)
            names.append(spare_name("_".join([self.response, *short]), names))
        return pd.concat([people, pd.DataFrame(values)], axis=1).set_axis(names, axis=1)

    def summary(self) -> Summary:
        """The table, or its two ends if it is long."""
        players = counted(len(np.unique(self._places()[0])), "player")
        decisions = counted(int(self._table["n_decisions"].sum()), "decision")
        lead = (
            f"{self.formula}: means over {players}, from {decisions}\n"
            f"Each player counts once in a cell; {100 * self.level:g}% {METHODS[self.interval]}"
        )
        table, notes = self._table.drop(columns="df"), list(map(str, self.notes))
        if len(table) <= MOST_PRINTED_CELLS:
            shown = format_table(table)
        else:
            end = MOST_PRINTED_CELLS // 6
            lines = format_table(pd.concat([table.head(end), table.tail(end)])).splitlines()
            shown = "\n".join([*lines[: end + 1], "…", *lines[end + 1 :]])
            notes.append(f"tidy() has all {len(table):,} cells.")
        if missing := int(table["conf_low"].isna().sum()):
            notes.append(f"No interval in {counted(missing, 'cell')}: one player, or players who all agree.")
        return Summary("\n\n".join(filter(None, [lead, shown, "\n".join(notes)])))

    def plot(self, ax: Any = None) -> Any:
        """Curves with bands over a number; for groups, each player's dot beside the mean and its interval.

        The number with the most values, or else the first term, lies along x. The next term with few values
        gives the colours, and any others give panels.
        """
        from decisionstats.plots.summaries import plot_means

        dots = pd.DataFrame({"cell": self._places()[1], "value": self._players.means})
        return plot_means(self._table, self.terms, dots, self.response, self.level, ax)

    def _places(self) -> tuple[Ints, Ints]:
        """The player, and the row of the table, of each of the players' own means."""
        cells = np.repeat(np.arange(len(self._table)), self._table["n_users"])
        return self._players.keys % len(self._players.users), cells
