"""Labels against a plain NumPy and SciPy version, on the real players whom the reference file leaves out.

python -m benchmarks.label_agreement [decisions]
"""

import sys

import numpy as np
import pandas as pd

import decisionstats as dst
from tests.pareto import plain_labels

IN_REFERENCE = ["p04", "p13", "p23", "p37"]


def main(count):
    ds = dst.load_dataset("candelieri_clicks").drop_sel(user=IN_REFERENCE)
    ours = dst.label_pareto(ds)
    # Equal scores leave nothing to fit.
    rows = dst.to_frame(ours).dropna(subset="kernel_fit_matern32").sample(count, random_state=0)
    rng = np.random.default_rng(0)
    places = rows[["user", "function", "iteration"]].itertuples(index=False)
    expected = pd.DataFrame(plain_labels.relabel(ds, *place, rng) for place in places)
    for suffix, labelled in (("", ours), ("_paper", dst.label_pareto(ds, convention="paper"))):
        labels, fits, chance = plain_labels.agreement(labelled, expected, suffix)
        convention = labelled.attrs["pareto_convention"]
        print(f"{convention}: labels {labels:.1%}, fits {fits:.1%}, chance error {chance:.4f} (n = {count})")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 600)
