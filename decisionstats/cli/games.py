"""The commands that collect data with a web game and export it."""

import click


@click.group()
def play() -> None:
    """Serve a web game and store its players' decisions."""


@click.command()
def export() -> None:
    """Write a study's decisions to a CSV file."""
