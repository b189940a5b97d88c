"""`recover`: can a study tell players' parameters, or rival models, apart?"""

from collections.abc import Mapping
from typing import Any

from decisionstats._numerics.arrays import Seed, draw_seed
from decisionstats.choice import ChoiceFit
from decisionstats.choice.fitting.batches import Workers
from decisionstats.dataset.reading.boxes import Bounds
from decisionstats.errors import DataError, require_count, warn
from decisionstats.search.planning.model_recovery import ModelRecovery, recover_models
from decisionstats.search.planning.parameter_recovery import ParameterRecovery, recover_parameters
from decisionstats.search.planning.replicas import plan_replicas, require_spread


def recover(
    fit: ChoiceFit | Mapping[str, ChoiceFit],
    tasks: Any = None,
    *,
    players: int = 100,
    budget: int | None = None,
    bounds: Bounds = None,
    folds: int | None = None,
    rng: Seed = None,
    workers: int | None = None,
    executor: Any = None,
) -> ParameterRecovery | ModelRecovery:
    """Simulate new players from a fit and refit them, to see what the study could find.

    Parameters
    ----------
    fit : ChoiceFit, or a dict of them by name
        One fit has its parameters recovered. Several, of the same data, each generate players, who are
        then given to the model that best predicts their held-out games, as in `compare_models`.
    tasks : optional
        What each player plays, as in `simulate_search`. By default the study's own benchmarks, or as many
        boards or bandits as its players met, drawn to resemble their scores.
    players : int
        For each fit, in the proportions of its groups.
    budget : int, optional
        The decisions in a game, given ones included. By default the study's median.
    bounds : optional
        The boxes of your own functions, as in `simulate_search`.
    folds : int, optional
        For several fits, as in `compare_models`.
    rng : int or numpy.random.Generator, optional
    workers, executor : optional
        As in `choice_model`. The result does not depend on them.

    Returns
    -------
    decisionstats.search.ParameterRecovery or decisionstats.search.ModelRecovery

    Examples
    --------
    >>> import decisionstats as dst
    >>> bandits = [dst.Bandit([0, 0, 0])] * 4
    >>> agent = dst.ChoiceAgent("choice ~ repeat", {"repeat": 1}, spread={"repeat": 1})
    >>> pilot = dst.simulate_search(bandits, agent, rng=0)
    >>> fit = dst.choice_model("choice ~ repeat", pilot, fixed={"lapse": 0})
    >>> bool(dst.recover(fit, bandits, rng=0).tidy()["correlation"].item() > 0.9)
    True
    """
    fits = {str(name): own for name, own in fit.items()} if isinstance(fit, Mapping) else {"": fit}
    is_too_few = isinstance(fit, Mapping) and not len(fits) == len(fit) > 1
    if is_too_few or not all(isinstance(own, ChoiceFit) for own in fits.values()):
        raise DataError(
            'recover needs a choice_model, or two or more by name, as in {"learning": a, "blind": b}.'
        )
    require_count("players", players, least=4)
    if folds is not None:
        if not isinstance(fit, Mapping):
            raise DataError("Only the recovery of models holds games out, so leave folds out.")
        require_count("folds", folds, least=2)
    notes = [] if isinstance(fit, Mapping) else require_spread(fit, "The recovery of parameters")
    replicas, of_tasks = plan_replicas(list(fits.values()), tasks, budget, bounds, players)
    pool, entropy, notes = Workers(replicas.threads(workers), executor), draw_seed(rng), notes + of_tasks
    found: ParameterRecovery | ModelRecovery
    if isinstance(fit, Mapping):
        found = recover_models(fits, folds, replicas, int(players), entropy, pool, notes)
    else:
        found = recover_parameters(fit, replicas, int(players), entropy, pool, notes)
    warn(*found.notes)
    return found
