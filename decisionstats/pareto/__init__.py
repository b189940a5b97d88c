"""Pareto labels: making them, summarising them, explaining one, and seeing what they depend on."""

from decisionstats.pareto.explanation import DecisionExplanation, explain_decision
from decisionstats.pareto.labels import label_pareto
from decisionstats.pareto.model import ParetoModel, pareto_model
from decisionstats.pareto.rates import ParetoRates, pareto_rates
from decisionstats.pareto.sensitivity import LabelSensitivity, label_sensitivity

__all__ = [
    "DecisionExplanation",
    "LabelSensitivity",
    "ParetoModel",
    "ParetoRates",
    "explain_decision",
    "label_pareto",
    "label_sensitivity",
    "pareto_model",
    "pareto_rates",
]
