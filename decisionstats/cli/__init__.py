"""The `decisionstats` command. Commands import what they need when they run, so `--help` is instant."""

from typing import Any

import click

from decisionstats.cli.games import export, play
from decisionstats.errors import DecisionStatsError


class _Commands(click.Group):
    """A group that reports bad input and file trouble in one line, without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has left
        except (DecisionStatsError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, commands=[export, play], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="decisionstats")
def main() -> None:
    """Statistics for how people search and decide."""
