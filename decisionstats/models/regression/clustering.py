"""Standard errors that allow for each person's repeated rows, and their tests."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.regression.sandwich import Leverages
from decisionstats.dataset.frames import as_frame, column_names
from decisionstats.errors import DataError, Keyword
from decisionstats.models.regression.inference import JointTest, f_test, wald_statistic

# Names in lower case without punctuation, such as "Subject", "participant_id" or "PROLIFIC_PID".
_PERSON = re.compile(
    r"id|pid|sid|uid|ppn|prolific(p?id)|"
    r"(user|sub|subj|subject|participant|ppt|player|person|patient|respondent|worker)"
    r"(id|nr|no|num|number|code|name|idx|index|publicid|privateid)?"
)
_TRIAL = re.compile(r"(trial|iteration)s?(id|n|nr|no|num|number|idx|index|thisn)?")


@dataclass(frozen=True, eq=False)
class BellMcCaffrey:
    """Tests for a CR2 covariance. `transform` takes contrasts into the coordinates of `leverages`."""

    leverages: Leverages
    transform: Floats

    @property
    def name(self) -> str:
        """For the summary."""
        return "CR2, t tests on Bell-McCaffrey degrees of freedom"

    def df(self, contrasts: Floats) -> Floats:
        """Each row's degrees of freedom."""
        return self.leverages.df(contrasts @ self.transform)

    def joint(self, contrasts: Floats, coefficients: Floats, covariance: Floats) -> JointTest:
        """The approximate Hotelling T² test: (η − q + 1)/(ηq) · Wald ~ F(q, η − q + 1) for q rows.

        There is none if the covariance has too few degrees of freedom η for so many rows.
        """
        count, wald = len(contrasts), wald_statistic(contrasts, coefficients, covariance)
        df = np.nan if np.isnan(wald) else self.leverages.joint_df(contrasts @ self.transform)
        if not df > count - 1:
            return JointTest(np.nan, count, np.nan, np.nan)
        return f_test(wald * (df - count + 1) / (df * count), count, df - count + 1)


def cluster_column(data: Any, cluster: str | None) -> str | None:
    """The column to cluster by. "auto" refuses rows that look like repeated measures of unnamed people."""
    if cluster is not None and not isinstance(cluster, str):
        raise DataError(Keyword("cluster"), " takes the name of one column, or None.")
    if cluster != "auto":
        return cluster
    names = column_names(data)
    if "user" in names:
        return "user"
    plain = {name: re.sub(r"[\W_]", "", name).lower() for name in names if names.count(name) == 1}
    people = [name for name in plain if _PERSON.fullmatch(plain[name])]
    trials = [name for name in plain if _TRIAL.fullmatch(plain[name])]
    table = as_frame(data, people + trials) if people or trials else {}
    repeated = [name for name in people if 1 < table[name].nunique() < table[name].count()]
    if repeated:
        sign, example = f"several rows for each {repeated[0]}", repeated[0]
    elif "iteration" in names:
        sign, example = "iterations", "subject"
    # "trials" alone is the usual name for a proportion's denominator.
    elif not people and any(table[name].duplicated().any() for name in trials if plain[name] != "trials"):
        sign, example = "trials", "subject"
    else:
        return None
    raise DataError(
        f"The data has {sign} but no user column, so the errors cannot allow for a player's repeated "
        f'decisions. Name the column of players, as in cluster="{example}", or pass cluster=None if all '
        "rows are independent."
    )
