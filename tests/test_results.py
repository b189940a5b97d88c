import io
import sys

import jinja2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decisionstats.results import Summary, format_table


def printed(text, encoding):
    stream = io.TextIOWrapper(io.BytesIO(), encoding, newline="")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        print(text, end="", flush=True)
    return stream.buffer.getvalue().decode(encoding)


def test_only_what_the_stream_lacks_is_spelled_out():
    summary = Summary("a − b ≥ χ², W₂; Zoë, 刘")
    assert printed(summary, "utf-8") == "a − b ≥ χ², W₂; Zoë, 刘"
    assert printed(summary, "cp1252") == r"a - b >= chi², W2; Zoë, \u5218"


@given(st.text(), st.sampled_from(["cp1252", "cp437", "ascii", "shift_jis"]))
def test_any_summary_prints_in_any_encoding(text, encoding):
    assert printed(Summary(f"a{text}z"), encoding).endswith("z")


def test_a_page_keeps_the_text_whatever_the_console(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert jinja2.Template("{{ text }}", autoescape=True).render(text=Summary("<刘>")) == "&lt;刘&gt;"


def test_a_p_value_is_never_shown_as_zero():
    table = pd.DataFrame({"estimate": [0.0, 1.0, 2.0], "p_value": [0.0, 0.0123456, np.nan]})
    assert format_table(table).split() == ["estimate", "p_value", "0", "<0.001", "1", "0.012", "2"]
