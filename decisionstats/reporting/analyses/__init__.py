"""The parts of each kind of report, in their order. To add one, write an `analysis` and list it here."""

from decisionstats.reporting.analyses.overview import overview
from decisionstats.reporting.analyses.overview import settings_of as settings_of
from decisionstats.reporting.parts import Analysis
from decisionstats.reporting.study import Study


def analyses_of(study: Study) -> list[Analysis]:
    """Each kind imports only what it runs."""
    if study.kind == "guessing":
        from decisionstats.reporting.analyses.guessing import crowd_map, stability, strategies

        return [crowd_map, strategies, stability, overview]

    from decisionstats.reporting.analyses.behaviour import learning, movement, switching
    from decisionstats.reporting.analyses.choices import choice_tiers

    if study.kind == "bandit":
        return [learning, switching, choice_tiers, overview]

    from decisionstats.reporting.analyses.functions import clusters, rates_by_function
    from decisionstats.reporting.analyses.rates import rates, sensitivity
    from decisionstats.reporting.analyses.reward import decision_tree, reward_model, reward_ranks

    by_function = [rates_by_function, clusters] if study.shares_functions else []
    main = [learning, movement, rates, sensitivity, choice_tiers]
    return [*main, reward_model, reward_ranks, *by_function, decision_tree, overview]
