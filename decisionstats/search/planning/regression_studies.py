"""New studies from a fitted regression: the pilot's design, new players, and the fit's own test."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.regression.identifiability import independent_columns
from decisionstats.choice.scoring import spans
from decisionstats.dataset.names import require_columns
from decisionstats.dataset.reading.cube import MAX_VALUES
from decisionstats.errors import DataError, Keyword, Note
from decisionstats.models.mixed.checks import require_free_levels
from decisionstats.models.mixed.fit import MixedFit
from decisionstats.models.mixed.model import MixedModel
from decisionstats.models.regression.generalized import refitted_p_value
from decisionstats.models.regression.inference import Wald
from decisionstats.models.regression.likelihood import LikelihoodFit
from decisionstats.models.regression.problem import Problem
from decisionstats.results import listed
from decisionstats.search.casting import covariance_root, in_proportion, strata_of
from decisionstats.search.planning.responses import Dependence, match_dependence, responses


@dataclass(frozen=True, eq=False)
class RegressionStudies:
    """What a worker needs to simulate and test studies of any size."""

    pilot: Problem
    coefficients: Floats
    tested: Ints
    dispersion: float
    roots: tuple[Floats, ...]  # of each group term's covariance
    is_nested: tuple[bool, ...]  # whether each of its levels belongs to one player
    rows: Ints  # the pilot's, by player
    first_row: Ints  # each player's place in `rows`, then the count of all
    strata: Ints
    dependence: Dependence | None  # for a clustered glm
    reml: bool
    tests: str
    # Preparing a design takes longer than a fit, so this many studies share one.
    together: ClassVar[int] = 20

    def __str__(self) -> str:
        lines = [f"Each player has the rows of one of the pilot's {len(self.strata):,}."]
        for group, is_nested in zip(self.pilot.design.groups, self.is_nested, strict=True):
            if not is_nested:
                lines.append(
                    f"No study has more than the pilot's {len(group.levels):,} levels of "
                    f"{':'.join(group.labels)}, which can cap the power however many play."
                )
        return "\n".join(dict.fromkeys(lines))

    def p_values(self, players: int, count: int, rng: np.random.Generator) -> Floats:
        """Of `count` studies; NaN where the fit failed."""
        found = np.full(count, np.nan)
        places, player = spans(self.first_row, in_proportion(self.strata, players, rng))
        rows = self.rows[places]
        problem = self._design(rows, player)
        matrices, family = problem.matrices, problem.family
        fixed_part = matrices.fixed @ self.coefficients + matrices.offset
        test = self._test(problem, player)
        if test is None:
            return found
        for study in range(count):
            eta = fixed_part.copy()
            terms = zip(problem.design.groups, self.roots, matrices.effects, matrices.codes, strict=True)
            for group, root, columns, codes in terms:
                effects = root @ rng.standard_normal((len(root), len(group.levels)))
                for column, effect in zip(columns.T, effects, strict=True):
                    eta += column * effect[codes]
            noise, dispersion = rng.standard_normal(len(rows)), self.dispersion
            if self.dependence is not None:
                shared = rng.standard_normal((players, len(self.tested)))
                noise = self.dependence.noise(rows, noise, shared[player])
                dispersion *= self.dependence.variance_factor
            with suppress(DataError, np.linalg.LinAlgError), np.errstate(all="ignore"):
                y = responses(family, dispersion, eta, problem.weights, noise)
                if np.isfinite(y).all() and np.ptp(y) > 0:
                    found[study] = test(y)
        return found

    def _design(self, rows: Ints, player: Ints) -> Problem:
        """The pilot's rows for these players. Each player gets their own levels of the groups within them."""
        pilot, groups, renumbered = self.pilot, [], []
        matrices = pilot.matrices.take(rows)
        for group, codes, is_nested in zip(pilot.design.groups, matrices.codes, self.is_nested, strict=True):
            codes, levels = pd.factorize(player * len(group.levels) + codes if is_nested else codes)
            groups.append(replace(group, levels=tuple(map(str, levels.tolist()))))
            renumbered.append(codes)
        return replace(
            pilot,
            design=replace(pilot.design, groups=tuple(groups)),
            matrices=matrices._replace(codes=tuple(renumbered)),
            y=pilot.y[rows],
            trials=pilot.trials[rows],
            weights=pilot.weights[rows],
        )

    def _test(self, problem: Problem, player: Ints) -> Callable[[Floats], float] | None:
        """From a response to its p-value, or None if these players cannot show the term."""
        x = problem.matrices.fixed
        tested_last = np.append(np.delete(np.arange(x.shape[1]), self.tested), self.tested)
        kept = independent_columns(x[:, tested_last])[np.argsort(tested_last)]
        if not kept[self.tested].all() or len(x) <= kept.sum():
            return None
        contrasts = np.eye(len(kept))[np.ix_(self.tested, np.flatnonzero(kept))]
        is_estimable = problem.is_estimable.copy()
        is_estimable[problem.is_estimable] = kept
        problem = replace(
            problem, matrices=problem.matrices._replace(fixed=x[:, kept]), is_estimable=is_estimable
        )
        if not problem.design.groups:
            clusters = None if self.dependence is None else player
            return lambda y: refitted_p_value(replace(problem, y=y), clusters, self.tests, contrasts)
        terms = zip(problem.design.groups, problem.matrices.effects, strict=True)
        if any(len(group.levels) < 2 or not independent_columns(effects).all() for group, effects in terms):
            return None
        model = MixedModel(problem, reml=self.reml, tests=self.tests)
        if self.tests != "wald":
            try:
                require_free_levels(problem, model.x, model.groups)
            except DataError:
                return None

        def p_value(y: Floats) -> float:
            found = model.estimate(y)
            return found.p_value(contrasts) if found.converged else np.nan

        return p_value


def tested_terms(fit: LikelihoodFit, term: str) -> pd.DataFrame:
    """The rows of `tidy` for a coefficient, or for all the coefficients of a term of the formula."""
    names, table = fit._coefficients_of([term]), fit.tidy()
    table = table[table["term"].isin(names)].reset_index(drop=True)
    if len(table) < len(names) or table["p_value"].isna().any():
        raise DataError(f"The pilot's fit has no test of {term}, so none can be simulated. See its summary.")
    return table


def regression_studies(
    fit: LikelihoodFit, names: list[str], effects: Floats, user: str | None, most_players: int
) -> tuple[RegressionStudies, list[Note]]:
    """Studies in which the coefficients `names` have the values `effects`."""
    if not fit.converged:
        raise DataError(
            "The pilot's fit did not converge, so it is no basis for new studies. See its summary."
        )
    if not fit.family.has_dispersion and (fit.weights != fit.trials).any():
        raise DataError(
            "With weights= a row stands for several, which cannot be simulated. Repeat the rows instead."
        )
    pilot = fit._problem()
    matrices = pilot.matrices
    players, tested = _players(fit, user), np.array([fit.terms.index(name) for name in names])
    rows, sizes = np.argsort(players, kind="stable"), np.bincount(players)
    if (values := most_players * sizes.mean() * (matrices.fixed.shape[1] + 4)) > MAX_VALUES:
        raise DataError(
            f"A study of {most_players:,} players holds {values:,.0f} values; the limit is {MAX_VALUES:,}."
        )
    first_row = np.append(0, np.cumsum(sizes))
    by_player = matrices.fixed[rows[first_row[:-1]]]
    is_between = (by_player[players] == matrices.fixed).all(axis=0)
    is_nested = tuple(_lies_within(codes, players) for codes in matrices.codes)
    coefficients = fit.parameters.coefficients[0].copy()
    dependence = None
    if fit.cluster is not None:
        eta = matrices.fixed @ coefficients + matrices.offset
        dependence = match_dependence(fit, matrices.fixed, eta, players, tested)
    coefficients[tested] = effects
    of_glm = "wald" if isinstance(fit.inference, Wald) else "small_sample"
    studies = RegressionStudies(
        pilot=pilot,
        coefficients=coefficients,
        tested=tested,
        dispersion=fit.dispersion,
        roots=tuple(covariance_root(covariance[0]) for covariance in fit.parameters.covariances),
        is_nested=is_nested,
        rows=rows,
        first_row=first_row,
        strata=strata_of(np.where(is_between, by_player, 0), tested[is_between[tested]].tolist()),
        dependence=dependence,
        reml=isinstance(fit, MixedFit) and fit.reml,
        tests=fit.tests if isinstance(fit, MixedFit) else of_glm,
    )
    return studies, _notes(fit, is_nested, has_repeats=bool(sizes.max() > 1))


def _lies_within(codes: Ints, owners: Ints) -> bool:
    """Whether all the rows of each code have one owner."""
    owner_of = np.empty(codes.max() + 1, owners.dtype)
    owner_of[codes] = owners
    return bool((owner_of[codes] == owners).all())


def _players(fit: LikelihoodFit, user: Any) -> Ints:
    """Each row's player, numbered from 0."""
    if fit.cluster is not None and user not in (None, fit.cluster):
        raise DataError(f"The fit's independent units are the levels of {fit.cluster}, so leave user out.")
    column = fit.cluster or user or ("user" if "user" in fit.rows else None)
    if column is not None:
        require_columns([column], fit.rows.columns, "power")
        return pd.factorize(fit.rows[column], use_na_sentinel=False)[0]
    groupings = fit.design.columns_of([label for group in fit.design.groups for label in group.labels])
    if len(groupings) > 1:
        raise DataError(
            f"The players could be any of {listed(groupings)}. Name their column, as in ",
            Keyword("user", groupings[0]),
            ".",
        )
    return pd.factorize(fit.rows[groupings[0]])[0] if groupings else np.arange(len(fit.rows))


def _notes(fit: LikelihoodFit, is_nested: tuple[bool, ...], has_repeats: bool) -> list[Note]:
    notes = []
    if has_repeats and fit.cluster is None and not any(is_nested):
        message = (
            "The fit takes a player's rows as independent, and so do the simulated studies. That overstates "
            "the power if players differ; cluster the fit by player, or add a (1 | user) term."
        )
        notes.append(Note(message, kind="independent_rows"))
    if fit.singular:
        message = (
            "The pilot's fit is singular, so the simulated players do not vary in some way in which real "
            "ones may. That can overstate the power."
        )
        notes.append(Note(message, kind="singular"))
    return notes
