"""Example studies: two simulated ones that come with the package, and four real ones that are fetched."""

import io
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats.dataset.examples.cognitivemaps import choices_in
from decisionstats.dataset.reading.assembly import Stated, assemble
from decisionstats.dataset.reading.decisions import read_decisions
from decisionstats.dataset.reading.files.cells import Cells
from decisionstats.dataset.reading.tables.columns import Columns
from decisionstats.errors import DataError, require_choice

SIMULATED = Path(__file__).parent / "simulated"
HOST = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class PublicFile:
    """A file in its authors' repository, pinned by commit and, where it is known, by checksum."""

    folder: str
    name: str
    commit: str
    sha256: str | None

    def fetch(self) -> Path:
        """The copy under DECISIONSTATS_DATA if that is set, or else a cached download."""
        url = f"{HOST}/{self.commit}/{self.name}"
        if folder := os.environ.get("DECISIONSTATS_DATA"):
            path = Path(folder).expanduser() / self.folder / self.name
            if not path.is_file():
                raise DataError(
                    f"DECISIONSTATS_DATA is set, but there is no {path}. Save {url} there, or unset the "
                    "variable to have it downloaded."
                )
            return path

        import pooch

        cache = pooch.os_cache("decisionstats") / self.folder
        try:
            checksum = f"sha256:{self.sha256}" if self.sha256 else None
            return Path(pooch.retrieve(url, checksum, fname=self.name, path=cache))
        except (OSError, ValueError) as error:
            raise DataError(
                f"{self.name} could not be downloaded. Fetch {url} on another machine and save it as "
                f"{cache / self.name}, or as {self.folder}/{self.name} in the folder that DECISIONSTATS_DATA "
                f"names. The cause: {error}"
            ) from error


_CANDELIERI = "acandelieri/humans_strategies_analysis/490a8e288cdccbddfd16bee2762d756964a991bc"
CLICKS = PublicFile(
    "candelieri",
    "Dataset_Amazon_Turk_complete_game.csv",
    _CANDELIERI,
    "f64326e268e06cba62c219f8263b074a25556e7ba76c8d8177a90eaab8e8077a",
)
LABELS = PublicFile(
    "candelieri",
    "explaining_humans.arff",
    _CANDELIERI,
    "bd5b8e93bbf06993adf4ab36291b21934021f5eac5d8db510989f57bb410c27a",
)
HIGHER_LOWER = PublicFile(
    "higher_lower",
    "higher-lower-data2.csv",
    "samdobson/guessing-game-ml-dataset/ec4ea6e02e72ae55e2cffbdda4845b2f52176a6a",
    "99aab3730f44e351cc093b4097254f5b45c9c2d473a38015b18d3b67ddfc8004",
)
# Its contents are checked in `cognitivemaps.py`.
COGNITIVE_MAPS = PublicFile(
    "cognitivemaps",
    "full.csv",
    "charleywu/cognitivemaps/75b6c57dbc19f98f40d9acca518e1e9a51c3fc75/experimentData",
    None,
)


def _search_simulated() -> xr.Dataset:
    return read_decisions(SIMULATED / "search_simulated.csv", location=["x1", "x2"], bounds="benchmark")


def _guessing_simulated() -> xr.Dataset:
    return read_decisions(SIMULATED / "guessing_simulated.csv").assign(low=1, high=1000)


def _candelieri_clicks() -> xr.Dataset:
    ds = read_decisions(CLICKS.fetch(), user="username", location=["x1", "x2"], score="y", bounds="benchmark")
    # The other columns describe the workers, and no analysis needs them.
    return ds[["location", "score", "lower", "upper", "tiles", "tile_margin"]]


def _candelieri_labels() -> xr.Dataset:
    rows = LABELS.fetch().read_text(encoding="latin-1").partition("@data")[2]
    names = ["iter", "user", "function", "previous_score", "front_distance", "acr", "class", "scaled_acr"]
    table = pd.read_csv(io.BytesIO(rows.strip().encode()), names=names, engine="pyarrow")
    # The row with iter = n judges click n + 1. scaled_acr is left out, since it knows the future.
    table = table.assign(
        iteration=table["iter"] + 1, pareto=table["class"].map({"Pareto": 1.0, "Not-Pareto": 0.0})
    )
    table = table[["user", "function", "iteration", "pareto", "front_distance", "acr", "previous_score"]]
    # Every game lacks its first three clicks here, which is no cause for a warning.
    wanted: dict[str, Columns] = {
        "user": "user",
        "function": "function",
        "iteration": "iteration",
        "location": None,
        "score": None,
    }
    return assemble(Cells(table, typed=True), wanted, Stated())[0]


def _higher_lower() -> xr.Dataset:
    games = pd.read_csv(HIGHER_LOWER.fetch(), dtype={"user": str})
    guesses = games.filter(regex=r"^guess\d+$").to_numpy(float)
    game, step = np.nonzero(~np.isnan(guesses))
    table = {
        "user": games["user"].array.take(game),
        "function": games.groupby("user").cumcount().to_numpy()[game] + 1,
        "iteration": step + 1,
        "guess": guesses[game, step],
        "target": games["targetNum"].to_numpy()[game],
        "duration": games["duration"].to_numpy()[game],
        "low": 1,
        "high": 100,
    }
    return read_decisions(pd.DataFrame(table))


def _cognitivemaps() -> xr.Dataset:
    folder = os.environ.get("DECISIONSTATS_DATA")
    long = Path(folder).expanduser() / COGNITIVE_MAPS.folder / "cognitivemaps_long.csv" if folder else None
    return read_decisions(
        long if long and long.is_file() else choices_in(COGNITIVE_MAPS.fetch()),
        user="id",
        function=["context", "round"],
        iteration="trial",
        location=["x", "y"],
        score="z",
        bounds=[(0, 7), (0, 7)],
        tiles=8,
    )


_CANDELIERI_CREDIT = "Candelieri, Ponti and Archetti (2022), doi:10.3390/bdcc6040155; BSD 3-clause"
_EXAMPLES = {
    "search_simulated": (_search_simulated, "Simulated players; no person made these decisions"),
    "guessing_simulated": (_guessing_simulated, "Simulated players; no person made these decisions"),
    "candelieri_clicks": (_candelieri_clicks, _CANDELIERI_CREDIT),
    "candelieri_labels": (_candelieri_labels, _CANDELIERI_CREDIT),
    "cognitivemaps": (
        _cognitivemaps,
        "Wu, Schulz, Garvert, Meder and Schuck (2020), github.com/charleywu/cognitivemaps; MIT",
    ),
    "higher_lower": (_higher_lower, "Dobson (2019), github.com/samdobson/guessing-game-ml-dataset"),
}
EXAMPLE_NAMES = tuple(_EXAMPLES)


def load_dataset(name: str) -> xr.Dataset:
    """Load an example study.

    The real studies are downloaded once from their authors' repositories, or read from the folder that
    the environment variable ``DECISIONSTATS_DATA`` names.

    Parameters
    ----------
    name : str
        - "search_simulated": 39 simulated players, 20 clicks on each of ten functions. Bundled.
        - "guessing_simulated": 54 simulated players who guess a number from 1 to 1000. Bundled.
        - "candelieri_clicks": the clicks of 14 people (Candelieri, Ponti and Archetti, 2022).
        - "candelieri_labels": the same authors' labels for 39 people, without locations.
        - "cognitivemaps": 129 people, 20 choices on an 8 × 8 board in each of 10 rounds and two contexts
          (Wu, Schulz, Garvert, Meder and Schuck, 2020).
        - "higher_lower": 3,060 people who guess a number from 1 to 100 (Dobson, 2019).

    Returns
    -------
    xarray.Dataset
        A decision dataset, with its origin in ``attrs["source"]``.

    Examples
    --------
    >>> import decisionstats as dst
    >>> dict(dst.load_dataset("search_simulated").sizes)
    {'user': 39, 'function': 10, 'iteration': 20, 'axis': 2}
    """
    require_choice("name", name, EXAMPLE_NAMES)
    read, source = _EXAMPLES[name]
    return read().assign_attrs(source=source)
