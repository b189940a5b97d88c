"""From guesses to ratios: the share of the candidates that each answer left."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats.dataset.frames import as_frame, column_names
from decisionstats.dataset.names import require_columns
from decisionstats.dataset.reading.decisions import read_decisions
from decisionstats.dataset.schema import (
    DIMS,
    make_room,
    observed,
    require_dataset,
    require_whole_games,
    with_all_dims,
)
from decisionstats.errors import DataError, Keyword, require_choice
from decisionstats.maps.answers import FEEDBACKS, Replies, infer_feedback, read_replies
from decisionstats.maps.shares import as_numbers, refuse_rows

# A guess counts under the first reason that applies.
REASONS = {
    "missing": "no guess was recorded",
    "after_end": "made after the correct guess",
    "correct": "the correct guess",
    "equal": 'an "equal?" question answered no',
    "no_change": "did not narrow the range",
}
# Floats hold whole numbers, and the sizes of ranges between them, exactly up to here.
LARGEST_LIMIT = 2**52


def split_ratios(
    data: Any,
    *,
    low: int | str = "low",
    high: int | str = "high",
    feedback: str | None = None,
    guess: str = "guess",
    question: str = "question",
    answer: str = "answer",
    target: str = "target",
) -> xr.Dataset:
    """Add `ratio`: the number of candidates after each guess, divided by the number before it.

    Parameters
    ----------
    data : xarray.Dataset or pandas.DataFrame
        Whole games of guessing a whole number, with the answers, the target or both. A table is read by
        `read_decisions` with its default column names.
    low, high : int or str
        The first and last candidate at the start of a game, or the columns that hold them.
    feedback : {"bigger", "higher_lower"}, optional
        "bigger": players ask "bigger than g?", which leaves [g + 1, high] or [low, g], or "equal to g?",
        which leaves the range. "higher_lower": they hear higher, lower or correct, which leaves
        [g + 1, high] or [low, g − 1] or ends the game. By default it is read from the answers or questions.
    guess, question, answer, target : str
        Column names. Without a question column, every question is "bigger".

    Returns
    -------
    xarray.Dataset
        The data with `ratio`, missing where a guess gave none. The attributes `no_ratio_missing`,
        `no_ratio_after_end`, `no_ratio_correct`, `no_ratio_equal` and `no_ratio_no_change` count those
        guesses by reason.

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> game = pd.DataFrame({"user": "a", "function": "g", "iteration": [1, 2, 3], "guess": [51, 11, 30]})
    >>> ds = dst.split_ratios(game.assign(target=30), low=1, high=100, feedback="higher_lower")
    >>> ds["ratio"].to_numpy().ravel().tolist(), ds.attrs["no_ratio_correct"]
    ([0.5, 0.78, nan], 1)
    """
    require_choice("feedback", feedback, (None, *FEEDBACKS))
    ds = data if isinstance(data, xr.Dataset) else _read_table(as_frame(data))
    require_dataset(ds, "split_ratios")
    ds = with_all_dims(ds)
    require_whole_games(ds, "split_ratios")
    optional = {"question": question, "answer": answer, "target": target}
    limits = [limit for limit in (low, high) if isinstance(limit, str)]
    frame = as_frame(ds, [*DIMS, guess, *optional.values(), *limits])
    named = [guess, *(name for usual, name in optional.items() if name != usual)]
    require_columns(named, column_names(ds), "split_ratios")
    if answer not in frame and target not in frame:
        raise DataError(
            "split_ratios needs the answers or the target; name a column with ",
            Keyword("answer"),
            " or ",
            Keyword("target"),
            ".",
        )

    is_real = observed(ds).to_numpy()
    game, turn = np.divmod(np.flatnonzero(is_real), is_real.shape[-1])
    skips = turn != pd.Series(game).groupby(game).cumcount()
    refuse_rows(frame, skips, guess, "follows a gap, so the range before it is unknown. Keep whole games")
    first, last = _limits(frame, game, low, high)
    guesses = _whole_numbers(frame, guess)
    targets = _game_values(frame, game, target) if target in frame else np.full(len(frame), np.nan)
    refuse_rows(frame, (targets < first) | (targets > last), target, "lies outside low to high. Check those")
    asked, told = (name if name in frame else None for name in (question, answer))
    if told is None:
        refuse_rows(frame, np.isnan(targets) & ~np.isnan(guesses), target, "is missing. Fill it in")
    feedback = feedback or infer_feedback(frame, asked, told)
    replies = read_replies(frame, guesses, targets, feedback, asked, told)

    after = _candidates_left(frame, game, guess, guesses, replies, first, last)
    before = np.where(turn == 0, last - first + 1, np.roll(after, 1))
    found_before = pd.Series(replies.is_correct).groupby(game).cumsum().to_numpy() > replies.is_correct
    applies: list[Bools] = [
        np.isnan(guesses),
        found_before,
        replies.is_correct,
        replies.asks_equal,
        after == before,
    ]
    reason = np.select(applies, range(len(REASONS)), -1)
    ratios = np.full(is_real.shape, np.nan)
    ratios[is_real] = np.where(reason < 0, after / before, np.nan)
    counts = {f"no_ratio_{name}": int((reason == place).sum()) for place, name in enumerate(REASONS)}
    return make_room(ds, ["ratio"]).assign(ratio=(DIMS, ratios)).assign_attrs(feedback=feedback, **counts)


def guesses_without_ratio(ds: xr.Dataset) -> dict[str, int]:
    """The reasons, in words, for which `split_ratios` found no ratio, with the number of guesses for each.

    The counts are those of the data given to `split_ratios`; they do not follow a later selection.

    Examples
    --------
    >>> import decisionstats as dst
    >>> ratios = dst.split_ratios(dst.load_dataset("guessing_simulated"), low=1, high=1000)
    >>> guesses_without_ratio(ratios)["the correct guess"]
    54
    """
    counts = {words: int(ds.attrs.get(f"no_ratio_{name}", 0)) for name, words in REASONS.items()}
    return {words: count for words, count in counts.items() if count}


def _read_table(table: pd.DataFrame) -> xr.Dataset:
    try:
        return read_decisions(table)
    except DataError as error:
        raise DataError(
            error.message,
            "\nsplit_ratios reads a table with the defaults of read_decisions. For other settings, "
            "call read_decisions first and pass its result.",
        ) from None


def _candidates_left(
    frame: pd.DataFrame,
    game: Ints,
    column: str,
    guesses: Floats,
    replies: Replies,
    first: Floats,
    last: Floats,
) -> Floats:
    """The size of the range after each guess. An answer narrows it and never widens it."""
    least = pd.Series(np.maximum(first, replies.least)).groupby(game).cummax()
    most = pd.Series(np.minimum(last, replies.most)).groupby(game).cummin()
    remedy = "has an answer that contradicts the game's other answers or its low and high. Correct the game"
    refuse_rows(frame, least > most, column, remedy)
    # "Equal? No" leaves the range as it is, but cannot be true of every candidate that remains.
    final_least, final_most = least.groupby(game).transform("last"), most.groupby(game).transform("last")
    is_refused = replies.asks_equal & ~replies.is_correct & (final_least <= guesses) & (guesses <= final_most)
    refused = pd.Series(guesses).where(is_refused).groupby(game).transform("nunique")
    refuse_rows(frame, is_refused & (refused > final_most - final_least), column, remedy)
    return (most - least + 1).to_numpy()


def _limits(frame: pd.DataFrame, game: Ints, low: int | str, high: int | str) -> tuple[Floats, Floats]:
    ends = []
    for name, limit in (("low", low), ("high", high)):
        if isinstance(limit, str):
            if limit not in frame:
                raise DataError(
                    f"The data has no column {limit!r}. Give the range that games start from, such as ",
                    Keyword("low", 1),
                    " and ",
                    Keyword("high", 1000),
                    ", or the names of the columns that hold it.",
                )
            ends.append(_game_values(frame, game, limit))
            unusable = ~(np.abs(ends[-1]) <= LARGEST_LIMIT)
            refuse_rows(frame, unusable, limit, "is missing or beyond ±2**52. Correct it")
        elif isinstance(limit, Real) and abs(float(limit)) <= LARGEST_LIMIT and float(limit).is_integer():
            ends.append(np.full(len(frame), float(limit)))
        else:
            raise DataError(f"{name} must be a whole number within ±2**52 or a column name, not {limit!r}.")
    first, last = ends
    if (reversed_ := np.flatnonzero(first > last)).size:
        row = reversed_[0]
        raise DataError(
            f"For user {frame['user'].iloc[row]!r}, low is {first[row]:.0f} and high is {last[row]:.0f}; "
            "low must be the smaller."
        )
    return first, last


def _game_values(frame: pd.DataFrame, game: Ints, column: str) -> Floats:
    """A whole number that holds for a whole game, though it may be written in only some of its rows."""
    numbers = _whole_numbers(frame, column)
    of_game = pd.Series(numbers).groupby(game).transform("first").to_numpy()
    changes = ~np.isnan(numbers) & (numbers != of_game)
    refuse_rows(frame, changes, column, "differs from earlier in the game. Give each game its own function")
    return of_game


def _whole_numbers(frame: pd.DataFrame, column: str) -> Floats:
    numbers = as_numbers(frame, column)
    is_broken = np.isinf(numbers) | (np.floor(numbers) < numbers)
    refuse_rows(frame, is_broken, column, "is not a whole number. Correct it")
    return numbers
