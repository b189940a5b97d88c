"""How often the 95% intervals of `summarize` cover the mean over players, in simulated studies."""

import numpy as np
import pandas as pd

import decisionstats as dst

STUDIES = 4000
rng = np.random.default_rng(0)

# Each player's level, a decision given that level, and the true mean.
KINDS = {
    "normal": (lambda n: rng.normal(size=n), lambda level: rng.normal(level), 0),
    "heavy tails (t, 3 df)": (lambda n: rng.standard_t(3, n), lambda level: rng.normal(level), 0),
    "skewed (exponential)": (lambda n: rng.exponential(size=n), rng.exponential, 1),
    "very skewed (lognormal)": (lambda n: rng.lognormal(size=n), rng.exponential, np.exp(0.5)),
    "share of 0.5": (lambda n: rng.beta(2, 2, n), lambda level: rng.binomial(1, level), 0.5),
    "share of 0.05": (lambda n: rng.beta(0.5, 9.5, n), lambda level: rng.binomial(1, level), 0.05),
}


def coverage(kind, players, is_balanced):
    """Unbalanced, players make 1 to 60 decisions, and those with higher levels make more."""
    draw_levels, draw_decisions, truth = KINDS[kind]
    levels = draw_levels(STUDIES * players)
    counts = np.full(len(levels), 10) if is_balanced else np.ceil(60 * pd.Series(levels).rank(pct=True) ** 4)
    player = np.repeat(np.arange(len(levels)), np.asarray(counts, int))
    table = pd.DataFrame(
        {"study": player // players, "user": player % players, "y": draw_decisions(levels[player])}
    )
    found = (dst.summarize("y ~ study", table, interval=interval).tidy() for interval in ("skew", "t"))
    default, plain = (100 * ((one.conf_low <= truth) & (truth <= one.conf_high)).mean() for one in found)
    return f"{default:.1f} ({plain:.1f})"


if __name__ == "__main__":
    print("% covered by default (and by interval='t'): 8, 14 and 40 players, then 14 and 40 unbalanced")
    designs = [(8, True), (14, True), (40, True), (14, False), (40, False)]
    for kind in KINDS:
        print(f"| {kind} | {' | '.join(coverage(kind, *design) for design in designs)} |", flush=True)
