"""The library's remedies name Python keywords; at the command line they should name options."""

import re

from decisionstats.cli.options import GUESSING, LABELLING, READING

PHRASES = {
    "iteration=None": "--row-order",
    "user=None": "--one-user",
    "function=None": "--one-game",
    "maximize=True": "--maximize",
    "maximize=False": "--minimize",
    "number_games=True": "--number-games",
    "one (lower, upper) pair an axis, such as bounds=[(0, 800), (0, 600)]": "--bounds 0:800,0:600",
    "a dict of such boxes by function": "--bounds NAME=0:800,0:600 for each function",
    "low=1, high=1000": "--low 1 --high 1000",
    "Give read_decisions the": "Give the",
}
KEYWORD = re.compile(rf"(?<![\w'-])({'|'.join([*READING, *LABELLING, *GUESSING, 'workers'])})=(?=(.?))")


def in_options(message: str) -> str:
    """The message with ``decimal=","`` as ``--decimal ","``, and so on."""
    for keyword, option in PHRASES.items():
        message = message.replace(keyword, option)
    return KEYWORD.sub(lambda found: f"--{found[1]}" + " " * (found[2] not in " .,;:)"), message)
