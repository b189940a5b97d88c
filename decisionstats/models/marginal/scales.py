"""The scales on which means and contrasts are given, and what their numbers are called."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats.errors import DataError, Keyword
from decisionstats.formula.syntax import Node
from decisionstats.models.marginal.protocol import Fit

LINK_UNITS = {
    "identity": "mean",
    "logit": "log odds",
    "probit": "probit",
    "cloglog": "complementary log-log",
    "log": "log mean",
    "inverse": "inverse mean",
}


class Scale(NamedTuple):
    """A function of the linear predictor, its derivative, and the words for its values."""

    value: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    quantity: str  # such as "probability"
    outcome: str  # such as "Pareto"

    @property
    def name(self) -> str:
        """Such as "probability of Pareto"."""
        return f"{self.quantity} of {self.outcome}"

    @property
    def is_linear(self) -> bool:
        """Whether it is the linear predictor itself."""
        return self.value is np.positive


_Inverse = tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]  # and its derivative


def _power_of(base: float) -> _Inverse:
    return (lambda eta: base**eta), (lambda eta: np.log(base) * base**eta)


_LOGARITHMS: dict[str, _Inverse] = {"log": (np.exp, np.exp), "log2": _power_of(2.0), "log10": _power_of(10.0)}
_INVERSES: dict[str, _Inverse] = {
    **_LOGARITHMS,
    "log1p": (np.expm1, np.exp),
    "sqrt": (lambda eta: np.maximum(eta, 0) ** 2, lambda eta: 2 * np.maximum(eta, 0)),
}


def _transform(fit: Fit) -> str | None:
    """The function in a response such as log(rt), if it can be undone."""
    node = fit.frame.formula.response
    is_known = node.kind == "call" and node.value in _INVERSES and len(node.children) == 1
    return node.value if is_known and fit.family.link == "identity" else None


def _without_shift(node: Node) -> tuple[Node, float]:
    """The y and the c of y + c, c + y or y − c; anything else has a c of 0."""
    if node.operators in (("+",), ("-",)):
        first, second = node.children
        if second.kind == "number":
            return first, float(node.operators[0] + second.value)
        if first.kind == "number" and node.operators == ("+",):
            return second, float(first.value)
    return node, 0.0


def link_scale(fit: Fit) -> Scale:
    """The scale of the coefficients."""
    unit = "latent mean" if fit.family.name == "ordinal" else LINK_UNITS[fit.family.link]
    return Scale(np.positive, np.ones_like, unit, fit._outcome())


def response_scale(fit: Fit) -> Scale:
    """The scale of the data: the link is undone, or else a transform written around the response."""
    if transform := _transform(fit):
        value, slope = _INVERSES[transform]
        outcome, shift = _without_shift(fit.frame.formula.response.children[0])
        quantity = "geometric mean" if transform in _LOGARITHMS and not shift else "back-transformed mean"
        return Scale(lambda eta: value(eta) - shift, slope, quantity, outcome.label)
    if fit.family.link == "identity":
        return link_scale(fit)
    return Scale(fit.family.mean, fit.family.slope, fit.family.mean_name, fit._outcome())


def ratio_scale(fit: Fit) -> Scale:
    """What turns a difference of logarithms into a ratio."""
    transform = _transform(fit)
    if transform in _LOGARITHMS:
        outcome = fit.frame.formula.response.children[0].label
        return Scale(*_LOGARITHMS[transform], "ratio of geometric means", outcome)
    if fit.family.link not in ("logit", "log"):
        raise DataError(
            "Ratios need a logit or log link, or a response such as log(y). For differences, pass ",
            Keyword("scale", "response"),
            ".",
        )
    return Scale(
        np.exp, np.exp, "odds ratio" if fit.family.link == "logit" else "ratio of means", fit._outcome()
    )
