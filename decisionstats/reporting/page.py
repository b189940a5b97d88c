"""From a dataset to one HTML file."""

import platform
from importlib.metadata import version
from numbers import Integral
from os import PathLike
from pathlib import Path

import jinja2
import numpy as np
import xarray as xr

from decisionstats._numerics.arrays import Seed
from decisionstats.dataset.schema import observed, require_dataset, require_variables, with_all_dims
from decisionstats.dataset.storage.replacing import replacing
from decisionstats.errors import DataError, require_count
from decisionstats.reporting.parts import Page

LIBRARIES = ("decisionstats", "numpy", "scipy", "pandas", "xarray", "numba", "scikit-learn")


def report(
    ds: xr.Dataset,
    path: str | PathLike[str],
    *,
    by: str | None = None,
    rng: Seed = 0,
    workers: int | None = None,
) -> Path:
    """Analyse a search study or a guessing study, and write one self-contained HTML page.

    A search study gets rates against chance, tests on ACR, clusters, a mixed model and a tree. A guessing
    study gets its decision map, strategies and stability. A part that the data cannot support says why.

    Parameters
    ----------
    ds : xarray.Dataset
        Clicks, Pareto labels, guesses or ratios. Labels and ratios that it has are used as they are, so
        call `label_pareto` or `split_ratios` first to choose their settings.
    path : str or path
        The page to write, ending in .html.
    by : str, optional
        A variable such as a condition. Its groups get their own rates or maps; the other parts pool them.
    rng : int or numpy.random.Generator, optional
        Seeds every permutation and resample. The page records the seed.
    workers : int, optional
        Threads to use; by default one a core.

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
    require_dataset(ds, "report")
    path = page_path(path)
    if workers is not None:
        require_count("workers", workers)
    ds = with_all_dims(ds).transpose("user", "function", "iteration", ...).compute()
    if not observed(ds).any():
        raise DataError("The dataset holds no decision to report on.")
    if by is not None:
        require_variables(ds, [by], "by")
    seed = int(rng) if isinstance(rng, Integral) else int(np.random.default_rng(rng).integers(2**32))
    require_count("rng", seed, 0)
    if "pareto" in ds or "location" in ds:
        from decisionstats.reporting.search_study import add_search_parts as add_parts

        page = Page("Search study", seed, workers, by)
    elif "ratio" in ds or "guess" in ds:
        from decisionstats.reporting.guessing_study import add_guessing_parts as add_parts

        page = Page("Guessing study", seed, workers, by)
    else:
        raise DataError(
            "A report needs clicks (give location= and bounds=) or a column called pareto, guess or ratio. "
            f"The data have {', '.join(map(str, ds.data_vars))}."
        )
    with replacing(path) as draft:
        add_parts(page, ds)
        draft.write_text(_render(page), encoding="utf-8")
    return path


def page_path(path: str | PathLike[str]) -> Path:
    """The suffix is required so that a slip cannot replace a data file."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise DataError(f"A report is a web page; name it {path.stem}.html, not {path.name}.")
    return path


def _render(page: Page) -> str:
    versions = {"Python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return templates.get_template("page.html").render(page=page, versions=versions)
