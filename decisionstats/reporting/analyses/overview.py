"""What the data hold, what the analyses leave out, and the settings."""

import numpy as np
import pandas as pd

from decisionstats.dataset.schema import bounds_of, is_maximizing
from decisionstats.dataset.task import given_of
from decisionstats.reporting.groups import describe
from decisionstats.reporting.parts import Part, analysis
from decisionstats.reporting.study import Study

MOST_AXES_SHOWN = 3
ANALYSED = {
    "search": ("pareto", "with a Pareto label"),
    "bandit": ("choice", "analysed"),
    "guessing": ("ratio", "analysed"),
}


@analysis("The data", "Check these counts against your own records.")
def overview(study: Study, part: Part) -> None:
    rows, (variable, used_words) = study.rows, ANALYSED[study.kind]
    is_used = rows[variable].notna() & (rows["iteration"] > given_of(study.ds))
    lengths = rows.groupby(["user", "function"]).size()
    shortest, longest = lengths.min(), lengths.max()
    counts = {
        "Players": rows["user"].nunique(),
        "Games": len(lengths),
        "Decisions a game": f"{shortest}" if shortest == longest else f"{shortest} to {longest}",
        "Decisions": len(rows),
        **{f"Left out: {reason}": count for reason, count in _left_out(study, ~is_used).items() if count},
        f"Decisions {used_words}": int(is_used.sum()),
    }
    if idle := rows["user"].nunique() - rows["user"][is_used].nunique():
        counts[f"Players with no decision {used_words}"] = idle
    shown = [count if isinstance(count, str) else f"{count:,}" for count in counts.values()]
    frame = pd.DataFrame({"what": list(counts), "count": list(counts.values())})
    part.table("Counts", frame, {"What": counts, "Count": shown})
    for grouping in study.groupings:
        part.text(describe(grouping, rows["user"]))
    if len(study.groupings) > 1:
        part.text(
            "Each column's groups are compared over all values of the other columns. If the columns go "
            "together, a difference by one may be due to another: see the rows for their combinations."
        )
    if study.kind == "search" and study.ds.sizes["function"] > 1 and not study.shares_functions:
        part.text(
            "The games are treated as repeats, since nothing shows that games of one name were the same "
            "function for every player, and another than the rest. So no part goes function by function."
        )
    if "location" in study.ds and "lower" in study.ds:
        _add_bounds(study, part)


def _left_out(study: Study, is_unused: pd.Series) -> dict[str, int]:
    ds, total = study.ds, int(is_unused.sum())
    if study.kind == "guessing":
        from decisionstats.maps import guesses_without_ratio

        reasons = guesses_without_ratio(ds)
        # The recorded reasons do not follow a later selection.
        return dict(reasons) if sum(reasons.values()) == total else {"no ratio": total}
    first, reason = given_of(ds), "no choice"
    if study.kind == "search":
        from decisionstats.pareto.settings import Settings

        reason = "no label in the data"
        if Settings.are_recorded(ds):
            first, reason = max(first, Settings.of(ds, {}).warmup), "at or after a missing click or score"
    early = int((is_unused & (study.rows["iteration"] <= first)).sum())
    return {f"the first {first} of a game": early, reason: total - early}


def _add_bounds(study: Study, part: Part) -> None:
    ds, games = study.ds, ["user", "iteration"]
    ends = [*bounds_of(ds), ds["location"].min(games), ds["location"].max(games)]
    lower, upper, low, high = (end.transpose("function", "axis").to_numpy() for end in ends)
    names = ds["function"].to_numpy()
    has_one_box = (lower == lower[0]).all() and (upper == upper[0]).all()
    if has_one_box and not any(note.kind == "wide_bounds" for note in study.notes):
        names, lower, upper = np.array(["All"]), lower[:1], upper[:1]
        low, high = np.fmin.reduce(low, keepdims=True), np.fmax.reduce(high, keepdims=True)

    def spans(starts: np.ndarray, stops: np.ndarray) -> list[str]:
        return [
            "; ".join(f"{a:.4g} to {b:.4g}" for a, b in zip(*own, strict=True) if not np.isnan(a))
            for own in zip(starts[:, :MOST_AXES_SHOWN], stops[:, :MOST_AXES_SHOWN], strict=True)
        ]

    axes = "; ".join(map(str, ds["axis"].to_numpy()[:MOST_AXES_SHOWN]))
    frame = pd.DataFrame({"function": names, "bounds": spans(lower, upper), "clicks": spans(low, high)})
    part.text("The bounds should be those of the field: too wide a box makes any clicks look Pareto.")
    part.table(f"Bounds and clicks ({axes})", frame, {name.title(): frame[name] for name in frame.columns})


def settings_of(study: Study) -> dict[str, str]:
    """What the methods paragraph refers to."""
    ds = study.ds
    if study.kind == "guessing":
        feedback = ds.attrs.get("feedback")
        return {"Ratios": f"from guesses with {feedback} feedback" if feedback else "taken from the data"}
    settings = {}
    if "acr_scaled" in ds and "score" in ds and "maximize" in ds.coords:
        settings["Scores"] = "higher is better" if is_maximizing(ds) else "lower is better"
    if study.kind == "search":
        from decisionstats.pareto.settings import Settings

        is_ours = Settings.are_recorded(ds)
        settings["Labels"] = Settings.of(ds, {}).describe() if is_ours else "taken from the data"
    return settings
