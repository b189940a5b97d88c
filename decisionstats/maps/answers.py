"""What each guess told the player, from the recorded answers or from the target."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Bools, Floats
from decisionstats.errors import DataError, Keyword
from decisionstats.maps.shares import refuse_rows

FEEDBACKS = ("bigger", "higher_lower")
Vocabulary = dict[str, tuple[str, ...]]
# Each meaning with its spellings. A bare "high" or "low" could describe the guess or the target.
QUESTIONS: Vocabulary = {
    "bigger": ("bigger", "greater", "larger", "higher", "bigger than", "greater than", ">"),
    "equal": ("equal", "equals", "equal to", "same", "=", "=="),
}
YES_NO: Vocabulary = {
    "yes": ("yes", "y", "true", "t", "1", "1.0"),
    "no": ("no", "n", "false", "f", "0", "0.0"),
}
DIRECTIONS: Vocabulary = {
    "higher": ("higher", "bigger", "greater", "larger", "more", "up", "too low", "too small"),
    "lower": ("lower", "smaller", "less", "down", "too high", "too big", "too large"),
    "correct": ("correct", "equal", "found", "hit"),
}


class Replies(NamedTuple):
    """For each guess, the least and the most that the target can be by its answer alone."""

    least: Floats
    most: Floats
    asks_equal: Bools
    is_correct: Bools


def infer_feedback(frame: pd.DataFrame, question: str | None, answer: str | None) -> str:
    """The kind of game, from its answers or questions. Guesses and a target alone do not show it."""
    if answer is not None and frame[answer].notna().any():
        is_yes_or_no = _words(frame[answer].dropna().head(1)).isin(YES_NO["yes"] + YES_NO["no"]).all()
        return "bigger" if is_yes_or_no else "higher_lower"
    if question is not None:
        return "bigger"
    raise DataError(
        "The data does not show what players were told. Pass ",
        Keyword("feedback", "higher_lower"),
        " if they heard higher, lower or correct, or ",
        Keyword("feedback", "bigger"),
        ' if they asked "is it bigger than my guess?".',
    )


def read_replies(
    frame: pd.DataFrame,
    guesses: Floats,
    targets: Floats,
    feedback: str,
    question: str | None,
    answer: str | None,
) -> Replies:
    """Interpret the answers, and fill in the missing ones from the target, with which they must agree."""
    has_guess = ~np.isnan(guesses)
    asks_equal = np.zeros(len(frame), bool)
    if feedback == "bigger":
        if question is not None:
            asked = _meanings(frame, question, QUESTIONS)
            refuse_rows(frame, has_guess & (asked < 0), question, "is missing. Fill it in")
            asks_equal = asked == 1
        implied = np.where(np.where(asks_equal, targets == guesses, targets > guesses), 0, 1)
    else:
        implied = np.select([targets > guesses, targets < guesses], [0, 1], 2)
    told = np.where(has_guess & ~np.isnan(targets), implied, -1)
    if answer is not None:
        given = _meanings(frame, answer, YES_NO if feedback == "bigger" else DIRECTIONS)
        refuse_rows(frame, ~has_guess & (given >= 0), answer, "answers a guess that is missing. Fill it in")
        refuse_rows(
            frame,
            (given >= 0) & (told >= 0) & (given != told),
            answer,
            "contradicts the guess and the target. Answers describe the target; correct the row",
        )
        told = np.where(given >= 0, given, told)
        refuse_rows(frame, has_guess & (told < 0), answer, "is missing, and so is the target. Fill one in")

    is_correct = np.where(asks_equal, told == 0, told == 2)
    is_above, is_below = ~asks_equal & (told == 0), ~asks_equal & (told == 1)
    least = np.select([is_correct, is_above], [guesses, guesses + 1], -np.inf)
    # "Lower" rules the guess out, and "not bigger" does not.
    highest_left = guesses - 1 if feedback == "higher_lower" else guesses
    most = np.select([is_correct, is_below], [guesses, highest_left], np.inf)
    return Replies(least, most, asks_equal, is_correct)


def _meanings(frame: pd.DataFrame, column: str, vocabulary: Vocabulary) -> np.ndarray:
    """Each row's place in `vocabulary`, or -1 if it is missing."""
    places = {word: place for place, words in enumerate(vocabulary.values()) for word in words} | {"": -1}
    codes, distinct = pd.factorize(frame[column])
    found = np.append(_words(pd.Series(distinct)).map(places).to_numpy(float), -1)[codes]
    known = " or ".join(map(repr, vocabulary))
    refuse_rows(frame, np.isnan(found), column, f"is not known. Use {known}, or check ", Keyword("feedback"))
    return found.astype(int)


def _words(values: pd.Series) -> pd.Series:
    return values.astype(str).str.lower().str.replace(r"[_\s-]+(?=[a-z])", " ", regex=True).str.strip(" ?!")
