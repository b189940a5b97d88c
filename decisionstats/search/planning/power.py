"""`power`: simulate studies of several sizes from a fit, and count those that detect a term."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats, Seed, draw_seed
from decisionstats._numerics.threads import map_tasks
from decisionstats.choice import ChoiceFit
from decisionstats.dataset.reading.boxes import Bounds
from decisionstats.errors import DataError, Keyword, Note, require_count, warn
from decisionstats.models.regression.likelihood import LikelihoodFit
from decisionstats.pareto import ParetoModel
from decisionstats.search.planning.choice_power import ChoiceStudies, choice_studies, tested_parameter
from decisionstats.search.planning.power_curve import PowerCurve, require_share
from decisionstats.search.planning.regression_studies import (
    RegressionStudies,
    regression_studies,
    tested_terms,
)
from decisionstats.search.planning.replicas import plan_replicas, require_spread

REGRESSION_STUDIES, CHOICE_STUDIES, MOST_STUDIES = 1000, 100, 10_000_000


def power(
    fit: Any,
    term: str,
    players: int | Sequence[int],
    *,
    effect: float | Sequence[float] | None = None,
    target: float = 0.8,
    alpha: float = 0.05,
    resamples: int | None = None,
    user: str | None = None,
    tasks: Any = None,
    budget: int | None = None,
    bounds: Bounds = None,
    rng: Seed = None,
    workers: int | None = None,
    executor: Any = None,
) -> PowerCurve:
    """How often new studies of several sizes would detect a term.

    Each simulated study has the pilot's design and proportions of groups, and new players. It is analysed
    with the fit's own model and two-sided test.

    Parameters
    ----------
    fit
        The pilot's `glm`, `lmer`, `glmer` or `choice_model`.
    term : str
        A row of ``fit.tidy()``. In a regression, also a term of the formula, whose coefficients are then
        tested together.
    players : int or sequence of int
        The sizes to simulate, counting all groups together.
    effect : float or sequence of float, optional
        The term's true value, on the scale of ``fit.tidy()``. By default the pilot's estimate.
    target : float
        The power for which the summary and the plot give a size.
    alpha : float
        A study detects the term if its p-value is below this.
    resamples : int, optional
        The studies of each size: by default 1,000, and 100 for a choice model.
    user : str, optional
        A regression's column of players. By default its cluster, `user`, or its only group; with none of
        these, each row is a player.
    tasks, budget, bounds : optional
        A choice model's games, as in `recover`.
    rng : int or numpy.random.Generator, optional
        With the same seed, a size's studies do not depend on the other sizes or on the workers.
    workers : int, optional
        Threads. By default one for a regression, whose small fits gain nothing from more, and otherwise all.
    executor : concurrent.futures.Executor or Dask client, optional
        Where to simulate instead, such as a process pool.

    Returns
    -------
    decisionstats.search.PowerCurve

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> pilot = pd.DataFrame({"group": list("aaabbb"), "y": [1, 2, 3, 2, 3, 4]})
    >>> fit = dst.glm("y ~ group", pilot, family="gaussian")
    >>> curve = dst.power(fit, "groupb", players=[20, 60], effect=1, resamples=200, rng=0)
    >>> 28 < curve.players_needed().estimate < 40
    True
    """
    if isinstance(fit, ParetoModel):
        raise DataError(
            "power cannot simulate a pareto_model: its baseline and placebos come from each player's own "
            "clicks, which simulated labels do not have. Plan with a choice_model of the clicks."
        )
    if not isinstance(fit, LikelihoodFit | ChoiceFit):
        raise DataError(f"power needs a fit of glm, lmer, glmer or choice_model, not a {type(fit).__name__}.")
    if not isinstance(term, str):
        raise DataError(f"term is the name of one row of fit.tidy(), not {term!r}.")
    sizes = _sizes(players)
    require_share("target", target)
    require_share("alpha", alpha)
    if resamples is None:
        resamples = CHOICE_STUDIES if isinstance(fit, ChoiceFit) else REGRESSION_STUDIES
    require_count("resamples", resamples)
    if int(resamples) * len(sizes) > MOST_STUDIES:
        raise DataError(f"That is over {MOST_STUDIES:,} studies. Use fewer ", Keyword("resamples"), ".")

    studies: RegressionStudies | ChoiceStudies
    if isinstance(fit, ChoiceFit):
        if user is not None:
            raise DataError("A choice model's players are the dataset's users, so leave user out.")
        notes = require_spread(fit, "power")
        table = _with_effects(tested_parameter(fit, term), effect)
        replicas, of_tasks = plan_replicas([fit], tasks, budget, bounds, sizes[-1])
        studies, games = choice_studies(fit, table.iloc[0], replicas), str(replicas)
        notes, workers = notes + of_tasks, replicas.threads(workers)
    else:
        if any(setting is not None for setting in (tasks, budget, bounds)):
            raise DataError(
                "A regression's new studies have the pilot's rows; leave tasks, budget and bounds out."
            )
        table = _with_effects(tested_terms(fit, term), effect)
        studies, notes = regression_studies(
            fit, list(table["term"]), table["simulated"].to_numpy(), user, sizes[-1]
        )
        workers = 1 if workers is None else workers
        games = str(studies)

    # The sizes take turns, so that progress is even.
    batches = [
        (size, first, min(studies.together, resamples - first))
        for first in range(0, resamples, studies.together)
        for size in sizes
    ]
    work = partial(_simulate, studies, draw_seed(rng))
    found = map_tasks(work, batches, workers=workers, executor=executor, description="Simulating studies")
    p_values = pd.DataFrame({size: np.concatenate(found[at :: len(sizes)]) for at, size in enumerate(sizes)})
    notes += _failure_notes(p_values)
    warn(*notes)
    shown = table[["term", "simulated", "estimate", "conf_low", "conf_high"]]
    return PowerCurve(
        term,
        shown,
        effect is None,
        games,
        p_values.rename_axis(columns="players"),
        alpha,
        target,
        tuple(notes),
    )


def _simulate(
    studies: RegressionStudies | ChoiceStudies, entropy: int, batch: tuple[int, int, int]
) -> Floats:
    size, first, count = batch
    return studies.p_values(
        size, count, np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(size, first)))
    )


def _sizes(players: Any) -> list[int]:
    sizes = list(players) if np.iterable(players) and not isinstance(players, str) else [players]
    for size in sizes or [players]:
        require_count("players", size, least=2)
    return sorted(set(map(int, sizes)))


def _with_effects(table: pd.DataFrame, effect: Any) -> pd.DataFrame:
    """The tested rows of `tidy`, with the value to be `simulated`."""
    try:
        values = np.array(table["estimate"] if effect is None else effect, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        values = np.array([np.nan])
    if values.shape == (1,) and values[0] == 0:
        values = np.zeros(len(table))
    if values.shape != (len(table),) or not np.isfinite(values).all():
        raise DataError(
            f"effect needs one finite number for each of {', '.join(table['term'])}, not {effect!r}."
        )
    return table.assign(simulated=values)


def _failure_notes(p_values: pd.DataFrame) -> list[Note]:
    failed = p_values.isna().sum()
    if not failed.any():
        return []
    message = (
        f"{failed.sum():,} of {p_values.size:,} simulated studies gave no test, most often with "
        f"{failed.idxmax():,} players: the fit failed, or the term could not be estimated. They count as "
        "studies that detected nothing."
    )
    return [Note(message, kind="failed_fits")]
