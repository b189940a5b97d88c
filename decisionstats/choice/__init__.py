"""Softmax choice models by formula: which rule produced each choice, and how players differ in it."""

from decisionstats.choice.learners import DeltaRule, GaussianProcess, MeanTracker, OwnLearner
from decisionstats.choice.model import choice_model
from decisionstats.choice.parameters import Parameter
from decisionstats.choice.predictions import beliefs
from decisionstats.choice.ranking import ChoiceComparison, compare_models
from decisionstats.choice.results import ChoiceFit, Population
from decisionstats.choice.validation import ChoiceValidation

__all__ = [
    "ChoiceComparison",
    "ChoiceFit",
    "ChoiceValidation",
    "DeltaRule",
    "GaussianProcess",
    "MeanTracker",
    "OwnLearner",
    "Parameter",
    "Population",
    "beliefs",
    "choice_model",
    "compare_models",
]
