"""The choices of Wu et al. (2020), from their file with one row a person and JSON in its cells.

No checksum of that file is on record, nor are the names of its fields. So each field is recognised by a
checksum of its values, and a file that does not hold exactly the published choices is refused.
"""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from decisionstats.errors import DataError

CONTEXTS, ROUNDS, TRIALS = ("Conceptual", "Spatial"), 10, 20
# Of the values in the order of person, round and trial.
CHECKSUMS = {
    ("Conceptual", "env_id"): "f44be75b6f25b225",
    ("Conceptual", "x"): "bd5a6f96ad69277d",
    ("Conceptual", "y"): "6bf51267c91eadfa",
    ("Conceptual", "z"): "b5c8e7ab9eab644f",
    ("Conceptual", "zscaled"): "50b471e2536397ee",
    ("Spatial", "env_id"): "050be798fa09d26f",
    ("Spatial", "x"): "efeaca0f8e0e9c4c",
    ("Spatial", "y"): "ae0fd8f3af001f46",
    ("Spatial", "z"): "e365d4f55f9d0890",
    ("Spatial", "zscaled"): "016744ff11576e09",
}
# Of whether each person's environment is the first person's, which is Rough.
ENVIRONMENTS = "e46c3d89cfd891d7"
NEEDED = ("x", "y", "z")


def checksum(values: Any) -> str:
    """A short digest of numbers, to three decimals."""
    return hashlib.sha256((np.asarray(values, "<f8").round(3) + 0.0).tobytes()).hexdigest()[:16]


def choices_in(path: Path) -> pd.DataFrame:
    """One row a choice, with the columns id, environment, context, round, env_id, trial, x, y, z, zscaled."""
    people = pd.read_csv(path, dtype=str)
    fields = pd.DataFrame([dict(_fields(row)) for row in people.to_dict("records")])
    if "id" not in fields:
        fields["id"] = np.arange(1, len(fields) + 1)
    # People who did not finish have fewer arrays of rounds and trials.
    played = fields.map(lambda value: _rounds(value).ndim == 2).sum(axis=1)
    fields = fields[played == played.max()].sort_values("id", key=pd.to_numeric)
    found = {checksum(values): values for _, column in fields.items() for values in _readings(column)}
    needed = [ENVIRONMENTS, *(CHECKSUMS[context, name] for context in CONTEXTS for name in NEEDED)]
    if not set(needed) <= set(found):
        raise DataError(
            f"The published choices of cognitivemaps were not found in {path}. Read that file with "
            "read_decisions, or save the choices as cognitivemaps/cognitivemaps_long.csv in the folder that "
            "DECISIONSTATS_DATA names, with the columns id, context, round, trial, x, y and z."
        )
    person, round_, trial = np.indices((len(fields), ROUNDS, TRIALS)).reshape(3, -1)
    shared = {
        "id": fields["id"].to_numpy()[person],
        "environment": np.where(found[ENVIRONMENTS], "Rough", "Smooth")[person],
    }
    tables = []
    for context in CONTEXTS:
        table = shared | {"context": context, "round": round_ + 1, "trial": trial + 1}
        for (owner, name), digest in CHECKSUMS.items():
            if owner == context and digest in found:
                values = found[digest]
                table[name] = values[person, round_, trial] if values.ndim == 3 else values[person, round_]
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)


def _fields(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each array and single value within JSON, by its path."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            value = json.loads(value)
        except ValueError:
            return
    if isinstance(value, dict):
        for key, field in value.items():
            yield from _fields(field, f"{path}.{key}" if path else key)
    else:
        yield path, value


def _rounds(value: Any) -> np.ndarray:
    """The numbers of the first ten rounds, or a lone NaN if the value holds none."""
    try:
        if isinstance(value, list) and len(value) >= ROUNDS:
            rounds = value[:ROUNDS]
            # A round may begin with the tile that the player was placed on.
            return np.array([row[-TRIALS:] if isinstance(row, list) else row for row in rounds], dtype=float)
    except (TypeError, ValueError):
        pass
    return np.array(np.nan)


def _readings(column: pd.Series) -> Iterator[np.ndarray]:
    """A field as an array with a row for each person, if it can be one."""
    arrays = [_rounds(value) for value in column]
    if not any(array.ndim for array in arrays):
        yield (column.astype(str) == str(column.iloc[0])).to_numpy()
    elif len({array.shape for array in arrays}) == 1:
        yield np.array(arrays)
