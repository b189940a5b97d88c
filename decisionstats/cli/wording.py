"""The library's remedies name keywords; at the command line they name options."""

import shlex
from collections.abc import Mapping
from typing import Any

from decisionstats.cli.options import GUESSING, LABELLING, READING
from decisionstats.errors import Keyword, Message

OPTIONS = {*READING, *LABELLING, *GUESSING, "workers", "by"}
# The values that have an option, or a word, of their own.
FLAGS = [
    ("iteration", None, "--row-order"),
    ("user", None, "--one-user"),
    ("function", None, "--one-game"),
    ("maximize", True, "--maximize"),
    ("maximize", False, "--minimize"),
    ("number_games", True, "--number-games"),
    ("prior", True, "--prior"),
    ("prior", False, "--no-prior"),
    ("tiles", False, "--tiles none"),
]


def in_options(message: Message) -> str:
    """The message with ``location=["x", "y"]`` as ``--location x,y``, and so on."""
    return message.worded(_as_option)


def _as_option(keyword: Keyword) -> str:
    name, value = keyword.name, keyword.value
    for flag_name, flag_value, flag in FLAGS:
        if name == flag_name and value is flag_value:
            return flag
    if name not in OPTIONS:
        return str(keyword)
    option = "--" + name.replace("_", "-")
    if value is ...:
        return option
    if isinstance(value, Mapping):
        return " ".join(f"{option} {shlex.quote(f'{key}={_typed(own)}')}" for key, own in value.items())
    return f"{option} {shlex.quote(_typed(value))}"


def _typed(value: Any) -> str:
    """Commas part a list's items, and a colon a pair within it: 0:800,0:600."""
    if not isinstance(value, list | tuple):
        return str(value)
    return ",".join(
        ":".join(map(str, item)) if isinstance(item, list | tuple) else str(item) for item in value
    )
