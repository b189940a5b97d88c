"""The `decisionstats` command. Commands import what they need when they run, so `--help` is instant."""

import atexit
import gc
import warnings
from typing import Any

import click

from decisionstats.cli.analysis import label, report
from decisionstats.cli.games import export, play
from decisionstats.cli.wording import in_options
from decisionstats.errors import DecisionStatsError, DecisionStatsWarning


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    text = in_options(message.note) if isinstance(message, DecisionStatsWarning) else message
    click.echo(f"Warning: {text}", err=True)


class _Commands(click.Group):
    """A group that reports each problem with input or files in one line, without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise  # click ends quietly when the reader of a pipe has left
            except DecisionStatsError as error:
                raise click.ClickException(in_options(error.message)) from error
            except OSError as error:
                raise click.ClickException(str(error)) from error


@click.group(
    cls=_Commands,
    commands=[report, label, play, export],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="decisionstats")
def main() -> None:
    """Statistics for how people search and decide."""
    # The collector would otherwise spend up to a second of a report on what imports and compiling leave.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
