"""A tree from left to right: one line a leaf, so that a split of many levels stays readable."""

from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from decisionstats.plots.style import GREY, LIGHT_GREY, PALETTE, color, one_panel, plain
from decisionstats.results import counted

MOST_LINES = 45
MOST_LEVELS_OF_DEPTH = 8
MOST_BRANCHES = 400
# Horizontal positions are in characters of the 9-point labels.
INCHES_A_CHARACTER = 0.072
BAR_WIDTH = 12
HATCHES = ("", "////", "....", "xxxx")


def plot_tree(rules: Any, title: str, max_depth: int | None, ax: Axes | None) -> Axes:
    """Draw `rules`, a `models.trees.rules.Rules`, with each leaf's class shares as a bar."""
    depth = _readable_depth(rules) if max_depth is None else max_depth
    branches = list(islice(rules.branches(depth), MOST_BRANCHES + 1))
    is_partial = len(branches) > MOST_BRANCHES
    branches = branches[:MOST_BRANCHES]
    labels = [_label(branch) for branch in branches]
    widths = np.zeros(max((branch.depth for branch in branches), default=0) + 1)
    for branch, label in zip(branches, labels, strict=True):
        widths[branch.depth] = max(widths[branch.depth], len(label) + 3)
    edges = np.cumsum(widths)

    following = [branch.depth for branch in branches[1:]] + [0]
    ends = [at for at, branch in enumerate(branches) if following[at] <= branch.depth]
    leaves = rules.leaves_below()
    tips = [(branches[at].node, branches[at].is_empty) for at in ends] or [(0, False)]
    notes = [_note(rules, node, is_empty, leaves[node]) for node, is_empty in tips]
    right = edges[-1] + BAR_WIDTH + 2 + max(map(len, notes))
    ax = one_panel(ax, (max(5.0, INCHES_A_CHARACTER * right + 0.4), 1.3 + 0.27 * len(tips)))
    _draw_branches(ax, branches, labels, {at: line for line, at in enumerate(ends)}, edges)
    _draw_leaves(ax, rules, tips, notes, edges[-1])

    is_cut = any(not branches[at].is_leaf for at in ends)
    remark = ""
    if is_partial:
        remark = f", first {MOST_BRANCHES} branches"
    elif is_cut:
        remark = f", cut at depth {depth}"
    heading = " ".join(map(plain, title.split()))
    ax.set_title(
        f"{heading}\n{counted(leaves[0], 'leaf', 'leaves')}{remark}", loc="left", fontsize=10, wrap=True
    )
    ax.set(xlim=(-1, right), ylim=(len(tips) - 0.4, -0.9))
    ax.set_axis_off()
    return ax


def _readable_depth(rules: Any) -> int:
    for depth in range(2, MOST_LEVELS_OF_DEPTH + 1):
        ends = (branch for branch in rules.branches(depth) if branch.is_leaf or branch.depth == depth)
        if len(list(islice(ends, MOST_LINES + 1))) > MOST_LINES:
            return depth - 1
    return MOST_LEVELS_OF_DEPTH


def _label(branch: Any) -> str:
    value = branch.value
    if not isinstance(value, str):
        value = f"{value:.6g}" if abs(value) < 1e6 else f"{value:.15g}"
    return f"{plain(branch.variable)} {branch.relation.replace('<=', '≤')} {plain(value)}"


def _note(rules: Any, node: int, is_empty: bool, leaves: int) -> str:
    prediction, cases, _ = rules.verdict(node, is_empty)
    is_cut = leaves > 1 and not is_empty
    return f"{f'… {leaves:,} leaves' if is_cut else plain(prediction)}, n = {cases:,}"


def _draw_branches(
    ax: Axes, branches: list[Any], labels: list[str], lines: dict[int, int], edges: Any
) -> None:
    """From the last branch back, so that each one is placed midway along the branches that leave it."""
    heights: dict[int, list[float]] = {}

    def join(depth: int) -> float:
        below = heights.pop(depth + 1)
        ax.plot([edges[depth]] * 2, [below[0], below[-1]], color=GREY, linewidth=1)
        return (below[0] + below[-1]) / 2

    for at in reversed(range(len(branches))):
        depth = branches[at].depth
        height = lines[at] if at in lines else join(depth)
        heights.setdefault(depth, []).append(height)
        ax.plot(edges[depth - 1 : depth + 1], [height] * 2, color=GREY, linewidth=1)
        ax.text(edges[depth - 1] + 1, height - 0.05, labels[at], fontsize=9, va="bottom")
        if at in lines:
            ax.plot([edges[depth], edges[-1]], [height] * 2, color=LIGHT_GREY, linewidth=1)
    if branches:
        join(0)


def _fill(index: int) -> dict[str, Any]:
    """A class's colour, hatched once the colours start to repeat."""
    hatch = HATCHES[index // len(PALETTE) % len(HATCHES)]
    return {"facecolor": color(index), "hatch": hatch, "edgecolor": "white", "linewidth": 0}


def _draw_leaves(ax: Axes, rules: Any, tips: list[tuple[int, bool]], notes: list[str], left: float) -> None:
    counts = rules.structure.counts[[node for node, _ in tips]]
    widths = BAR_WIDTH * counts / counts.sum(axis=1, keepdims=True)
    starts = left + widths.cumsum(axis=1) - widths
    for index in range(len(rules.classes)):
        ax.barh(range(len(tips)), widths[:, index], 0.62, starts[:, index], **_fill(index))
    for line, note in enumerate(notes):
        ax.text(left + BAR_WIDTH + 1, line, note, fontsize=9, va="center")
    keys = [Patch(label=plain(name), **_fill(index)) for index, name in enumerate(rules.classes)]
    ax.legend(
        handles=keys,
        title="Share of rows",
        loc="upper right",
        bbox_to_anchor=(1, 0),
        ncols=4,
        frameon=False,
        fontsize=9,
        title_fontsize=9,
    )
