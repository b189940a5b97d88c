"""The errors and the warning that the package raises."""

from numbers import Integral


class DecisionStatsError(Exception):
    """Base of every error that the package raises on purpose."""


class DataError(DecisionStatsError, ValueError):
    """The data or a setting cannot be used. The message names the place and the remedy."""


class FormulaError(DecisionStatsError, ValueError):
    """A formula cannot be used. The message points at the place in it."""


class DecisionStatsWarning(UserWarning):
    """A result was computed, but something about it needs the reader's attention."""


def require_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    """Refuse a setting that is not one of `choices`."""
    if value not in choices:
        raise DataError(f"{name}={value!r} is not known; use one of {', '.join(map(repr, choices))}.")


def require_count(name: str, value: object, least: int = 1) -> None:
    """Refuse a setting that is not a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise DataError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def require_level(level: float) -> None:
    """Refuse a confidence level outside (0, 1)."""
    if not 0 < level < 1:
        raise DataError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
