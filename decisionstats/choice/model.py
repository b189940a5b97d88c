"""`choice_model`: check the settings, set up the study, fit it and package the result."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from decisionstats.choice.fitting.batches import Workers
from decisionstats.choice.fitting.fitter import PooledEstimates
from decisionstats.choice.games import checked_dataset
from decisionstats.choice.predictions import decision_losses
from decisionstats.choice.results import ChoiceFit
from decisionstats.choice.study import POOLINGS, ChoiceStudy, set_up
from decisionstats.choice.validation import convergence_notes
from decisionstats.errors import DataError, Keyword, Note, require_choice, warn
from decisionstats.results import counted

# With no prior, a standard error of this many weak priors' SDs means that the likelihood has no peak.
FLAT = 100.0


def choice_model(
    formula: str,
    data: xr.Dataset,
    *,
    learner: Any = None,
    between: str | None = None,
    within: str | None = None,
    pooling: str = "partial",
    prior: bool | Mapping[str, tuple[float, float]] = True,
    fixed: Mapping[str, float] | None = None,
    score_range: tuple[float, float] | str | None = None,
    inference: str = "robust",
    workers: int | None = None,
    executor: Any = None,
) -> ChoiceFit:
    """Fit a softmax choice model: P(option) = (1 − lapse) · softmax(utility) + lapse / options.

    The options are a board's tiles, a continuous field's candidates or a bandit's arms. Every weight, the
    lapse and the learner's parameters belong to the player.

    Parameters
    ----------
    formula : str
        Such as "choice ~ mean + sd + log1p(step)". An option has the columns `mean`, `sd`, `ei`, `pi` and
        `thompson` from the learner; `step`, `from_best`, `nearest`, `from_centre` and `turn`; `repeat`,
        `visited` and `times_chosen`; `pareto`; `option` and the axes. A decision's own columns may stand
        in interactions.
    data : xarray.Dataset
        Whole games, with `location` or `choice`.
    learner : GaussianProcess, MeanTracker, DeltaRule or your own, optional
        Needed for the learner's columns. See `decisionstats.choice.OwnLearner`.
    between : str, optional
        Columns of players on which every parameter's mean depends, such as "~ group + age".
    within : str, optional
        Columns of games by which every parameter differs within a player, such as "~ context".
    pooling : {"partial", "none", "complete"}
        Learn a normal population of players, fit each alone under weak priors, or fit one set for all.
    prior : bool or dict
        False gives maximum likelihood, without partial pooling. A dict replaces some weak priors by
        (median, SD on the unbounded scale).
    fixed : dict, optional
        Parameters to pin, such as ``{"lapse": 0, "length_scale": 1.2}``.
    score_range : (float, float) or "running", optional
        The scores that a learner sees as −0.5 and 0.5. By default the study's lowest and highest, and on
        continuous fields "running": (score − mean) / (4 SD) of the game's scores so far.
    inference : {"robust", "wald"}
        Standard errors from the players' spread, with t intervals; or from the likelihood's curvature,
        which with complete pooling takes every decision as independent, as R's mlogit does.
    workers : int, optional
        Threads; all cores by default. The result does not depend on it.
    executor : concurrent.futures.Executor or dask.distributed.Client, optional
        Runs batches of players instead.

    Returns
    -------
    decisionstats.choice.ChoiceFit

    Examples
    --------
    >>> import decisionstats as dst
    >>> ds = dst.load_dataset("search_simulated").isel(user=range(6), function=[0, 1])
    >>> fit = dst.choice_model("choice ~ step + from_best", ds)
    >>> list(fit.by_user().columns)
    ['user', 'step', 'from_best', 'lapse']
    """
    require_choice("pooling", pooling, tuple(POOLINGS))
    require_choice("inference", inference, ("robust", "wald"))
    if not isinstance(prior, Mapping):
        require_choice("prior", prior, (True, False))
    has_prior = isinstance(prior, Mapping) or bool(prior)
    if pooling == "partial" and not has_prior:
        raise DataError(
            "Partial pooling learns its prior from the study. For maximum likelihood add ",
            *(Keyword("pooling", "none"), " or ", Keyword("pooling", "complete"), "."),
        )
    if pooling == "none" and inference == "wald":
        raise DataError(
            "Without pooling, the errors can only come from the players' spread; leave inference out."
        )
    ds, pool = checked_dataset(data, "choice_model"), Workers(workers, executor)
    fixed = {} if fixed is None else fixed
    own_priors = prior if isinstance(prior, Mapping) else None
    study, batches, notes = set_up(
        formula, ds, learner, pool, score_range, between, within, own_priors, fixed
    )

    players, columns = study.by_player.shape
    if between is not None and players <= columns:
        raise DataError(
            f"between has {counted(columns, 'column')}, so it needs more than {counted(players, 'player')}."
        )
    # One player, or no parameter, leaves nothing to pool.
    used = pooling if players > 1 and study.space.free else "complete"
    if used == "none" and within is not None:
        _require_all_conditions(study)
    estimates = study.fitter(batches, used, has_prior, pool).fit()
    notes += _fitting_notes(study, estimates, has_prior)
    warn(*notes)
    same_model = partial(
        choice_model,
        formula,
        learner=learner,
        between=between,
        within=within,
        pooling=pooling,
        prior=prior,
        fixed=dict(fixed),
        score_range=study.rule.score_range,
        inference=inference,
    )
    return ChoiceFit(
        data=ds,
        study=study,
        estimates=estimates,
        pooling=used,
        prior=has_prior,
        inference=inference if players > 1 else "wald",
        losses=decision_losses(batches, study.space, estimates.players[None], pool)[0],
        notes=tuple(notes),
        _same_model=same_model,
    )


def _require_all_conditions(study: ChoiceStudy) -> None:
    """Fitted alone, a player who lacks a condition would get a difference from the priors alone."""
    by_player = np.split(study.by_game, study.games.first_game[1:-1])
    lacking = study.games.users[[np.linalg.matrix_rank(own) < own.shape[1] for own in by_player]]
    if len(lacking):
        raise DataError(
            f"Without pooling every player needs every condition of within, which is not so for "
            f"{counted(len(lacking), 'player')}, such as {str(lacking[0])!r}. Leave them out, or use ",
            *(Keyword("pooling", "partial"), "."),
        )


def _fitting_notes(study: ChoiceStudy, estimates: PooledEstimates, has_prior: bool) -> list[Note]:
    users = study.games.users
    notes = convergence_notes(users[~estimates.converged])
    if not estimates.settled:
        notes.append(
            Note("The population did not settle. Fix a parameter, or use fewer terms.", kind="convergence")
        )
    is_flat = np.diagonal(estimates.player_covariances, axis1=1, axis2=2) > FLAT**2
    if not has_prior and is_flat.any():
        player, place = np.argwhere(is_flat)[0]
        name = list(study.space.free)[place % len(study.space.free)]
        notes.append(
            Note(
                f"The likelihood has no peak for {counted(int(is_flat.any(axis=1).sum()), 'player')}, "
                f"such as in {name} for {str(users[player])!r}, so those estimates mean nothing. Keep the "
                "prior, or fix the parameter.",
                kind="separation",
            )
        )
    return notes
