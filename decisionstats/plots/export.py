"""Plots as pictures for a page."""

import base64
import io
from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt

DOTS_PER_INCH = 140


def as_data_url(draw: Callable[[], Any]) -> tuple[str, float]:
    """What `draw` returns as a PNG data URL, with its width in inches. No window opens or stays."""
    with plt.ioff():
        figure = draw().figure
    picture = io.BytesIO()
    try:
        figure.savefig(picture, format="png", dpi=DOTS_PER_INCH, metadata={"Software": None})
    finally:
        plt.close(figure)
    return f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}", figure.get_figwidth()
