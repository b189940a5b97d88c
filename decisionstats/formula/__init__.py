"""R's formulas: parsed, checked against the data's columns and computed without running any code."""

from decisionstats.formula.events import Binary, code_binary
from decisionstats.formula.factors import Factor, as_factor
from decisionstats.formula.frames import ModelFrame, chosen_rows, complete_rows, model_frame
from decisionstats.formula.terms import Formula, parse_formula
from decisionstats.formula.variables import Variables

__all__ = [
    "Binary",
    "Factor",
    "Formula",
    "ModelFrame",
    "Variables",
    "as_factor",
    "chosen_rows",
    "code_binary",
    "complete_rows",
    "model_frame",
    "parse_formula",
]
