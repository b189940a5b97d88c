"""From a dataset to one HTML file."""

import base64
import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby
from numbers import Integral
from os import PathLike
from pathlib import Path

import jinja2
import numpy as np
import xarray as xr

from decisionstats import __version__
from decisionstats._numerics.arrays import Seed
from decisionstats.dataset.names import as_names
from decisionstats.dataset.schema import require_dataset
from decisionstats.dataset.storage.replacing import replacing
from decisionstats.dataset.storage.tables import csv_bytes
from decisionstats.errors import DataError, Message, require_count
from decisionstats.reporting.analyses import analyses_of, settings_of
from decisionstats.reporting.claims import ALPHA, count_tests, opening, weigh
from decisionstats.reporting.parts import Bar, Part
from decisionstats.reporting.rehearsal import compiling_ahead
from decisionstats.reporting.study import Study, call, prepare

LIBRARIES = ("numpy", "scipy", "pandas", "xarray", "numba", "scikit-learn")


@dataclass(frozen=True)
class Origin:
    """How the dataset was made: lines of Python, its warnings, and how its reader words a remedy."""

    lines: Sequence[str] = ('ds = dst.load("study.nc")  # the dataset of this page, as dst.save writes it',)
    notes: Sequence[Message] = ()
    worded: Callable[[Message], str] = str


def report(
    ds: xr.Dataset,
    path: str | PathLike[str],
    *,
    by: str | Sequence[str] | None = None,
    rng: Seed = 0,
    workers: int | None = None,
) -> Path:
    """Analyse a search, bandit or guessing study, and write one self-contained HTML page.

    The page opens with its findings, corrected for their number. It offers its tables as CSV and the script
    that reproduces it. A part that the data cannot support says why.

    Parameters
    ----------
    ds : xarray.Dataset
        Clicks, Pareto labels, choices, guesses or ratios. Labels and ratios that it has are used as they
        are, so call `label_pareto` or `split_ratios` first to choose their settings.
    path : str or path
        The page to write, ending in .html.
    by : str or sequence of str, optional
        Columns whose groups are compared, between or within players. A number with over six values is cut
        into thirds.
    rng : int or numpy.random.Generator, optional
        Seeds every permutation and resample. The page records the seed.
    workers : int, optional
        Threads to use; by default one a core. The first report on clicks also compiles in up to three other
        processes, unless this is 1.

    Returns
    -------
    pathlib.Path
        The page.

    Examples
    --------
    >>> import tempfile
    >>> import decisionstats as dst
    >>> guesses = dst.load_dataset("guessing_simulated").isel(user=slice(6))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     dst.report(guesses, f"{folder}/report.html").exists()
    True
    """
    return write_report(ds, path, as_names(by), rng, workers, Origin())


def write_report(
    ds: xr.Dataset, path: str | PathLike[str], by: list[str], rng: Seed, workers: int | None, origin: Origin
) -> Path:
    """`report`, for a caller who knows where the dataset came from."""
    require_dataset(ds, "report")
    path = page_path(path)
    if workers is not None:
        require_count("workers", workers)
    seed = int(rng) if isinstance(rng, Integral) else int(np.random.default_rng(rng).integers(2**32))
    require_count("rng", seed, 0)
    with replacing(path) as draft, compiling_ahead(workers if "location" in ds else 1):
        study = prepare(ds, by, seed, workers)
        parts = [analysis.run(study) for analysis in analyses_of(study)]
        draft.write_text(_render(study, parts, origin, path.name), encoding="utf-8")
    return path


def page_path(path: str | PathLike[str]) -> Path:
    """The suffix is required so that a slip cannot replace a data file."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise DataError(f"A report is a web page; name it {path.stem}.html, not {path.name}.")
    return path


def _script(study: Study, parts: list[Part], origin: Origin, page_name: str) -> str:
    by = {"by": [grouping.name for grouping in study.groupings]} if study.groupings else {}
    page = call("report", "ds", repr(page_name), **by, rng=study.seed)
    analyses = [*study.steps, *(line for part in parts for line in part.calls)]
    lines = ["import decisionstats as dst", "", *origin.lines, page, "", "# Its main analyses, to go on from"]
    return "\n".join([*lines, *analyses, ""])


def _data_url(media_type: str, content: bytes) -> str:
    """A file that lives inside the page."""
    return f"data:{media_type};charset=utf-8;base64,{base64.b64encode(content).decode()}"


def _render(study: Study, parts: list[Part], origin: Origin, page_name: str) -> str:
    claims, script = [part.claims for part in parts], _script(study, parts, origin, page_name)
    findings = weigh(claims)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["worded"] = origin.worded
    templates.filters["csv_url"] = lambda frame: _data_url("text/csv", csv_bytes(frame))
    templates.filters["distinct"] = lambda items: list(dict.fromkeys(items))
    templates.filters["runs"] = lambda blocks: [
        (kind, list(run)) for kind, run in groupby(blocks, lambda block: block.kind)
    ]
    templates.tests["bar"] = lambda cell: isinstance(cell, Bar)
    return templates.get_template("page.html").render(
        study=study,
        notes=[*origin.notes, *study.notes],
        headlines=opening(findings),
        parts=list(zip(parts, findings, strict=True)),
        n_tests=count_tests(claims),
        alpha=ALPHA,
        methods=[sentence for part in parts for sentence in part.methods],
        settings=settings_of(study),
        script=script,
        script_url=_data_url("text/x-python", script.encode()),
        versions={
            "Python": platform.python_version(),
            "decisionstats": __version__,
            **{name: version(name) for name in LIBRARIES},
        },
    )
