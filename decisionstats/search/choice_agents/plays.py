"""A choice agent's plays of all the games, recorded as a dataset."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import xarray as xr

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import announce_compilation
from decisionstats.dataset.history import add_history
from decisionstats.dataset.schema import DIMS
from decisionstats.search.arenas import Arena, Round, record
from decisionstats.search.choice_agents.choosing import play_choices
from decisionstats.search.choice_agents.players import Cast, Players
from decisionstats.search.playing import Played


class Simulated(NamedTuple):
    """Players' games as a dataset, with what the dataset does not show as it is."""

    ds: xr.Dataset
    cast: Cast
    locations: Floats


@dataclass(frozen=True, eq=False)
class ChoicePlays:
    """Some runs of all the games by a choice agent: the piece of work that an executor is given."""

    agent_name: str
    players: Players
    arenas: list[Arena]
    runs: range
    models: Ints
    starts: int
    entropy: int
    reach: float = np.inf
    # Asking the scorer costs about as much for one game as for hundreds.
    together: ClassVar[int] = 100

    def play(self) -> Played:
        """For `simulate_search`."""
        ds, cast, locations = self.simulate()
        columns = (
            ds[[*cast.columns, *cast.history]].reset_coords(drop=True).assign_coords(user=ds["user"].variable)
        )
        columns = columns.assign({f"true_{name}": column for name, column in cast.truth.items()})
        if "axis" in ds.coords:
            columns = columns.assign_coords(axis=ds["axis"].variable)
        return Played(locations, ds["score"].to_numpy(), np.full(locations.shape[:3], np.nan), columns)

    @announce_compilation()
    def simulate(self) -> Simulated:
        """Draw the players, and let them play."""
        games = [arena.game for arena in self.arenas]
        cast = self.players.cast(self.models, games, [self._generator(run) for run in self.runs])
        rounds = [
            Round(arena, self.agent_name, run, self.starts, self.entropy)
            for run in self.runs
            for arena in self.arenas
        ]
        draws = np.array([self._generator(own.run, own.game.name).random(own.game.budget) for own in rounds])
        shape = (len(self.runs), len(games), games[0].budget)
        corners = np.broadcast_to(
            np.array([game.lower for game in games])[:, None], (*shape, len(games[0].lower))
        )
        blank = self._record(cast, corners, np.zeros(shape), is_blank=True)
        locations, scores = play_choices(self.players.rule, cast.values, blank, rounds, draws)
        return Simulated(self._record(cast, locations, scores), cast, locations)

    def _generator(self, run: int, game: str = "") -> np.random.Generator:
        """Keyed by the agent too: two groups that shared their players' luck would not be independent."""
        key = (0, run, *self.agent_name.encode(), 256, *game.encode())
        return np.random.default_rng(np.random.SeedSequence(self.entropy, spawn_key=key))

    def _record(self, cast: Cast, locations: Floats, scores: Floats, is_blank: bool = False) -> xr.Dataset:
        users = [f"{self.agent_name} {run}" for run in self.runs]
        if is_blank and "offered" in cast.columns:  # even a stand-in for a choice must be on offer
            is_offered = (cast.columns["offered"] == 1).transpose(*DIMS, "option").to_numpy()
            locations = is_offered.argmax(axis=-1)[..., None]
        ds = record(users, [arena.game for arena in self.arenas], locations, scores, self.starts)
        if self.players.axes:
            ds = ds.assign_coords(axis=np.array(self.players.axes, dtype=object))
        if self.reach < np.inf:
            ds = ds.assign_coords(reach=("user", np.full(len(users), self.reach)))
        if cast.history:
            ds = ds.assign(add_history(ds)[cast.history].data_vars)
        return ds.assign(cast.columns).assign_attrs(self.players.label_settings)
