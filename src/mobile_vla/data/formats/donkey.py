"""Donkey Car tubs: `manifest.json`, catalogues of JSON lines, and `images/`."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError
from mobile_vla.data.formats.base import Format, Item, Stored, image_files, json_lines
from mobile_vla.data.options import ReadOptions

INSTRUCTION = "follow the track"
"""A tub has no instruction, because a Donkey Car has only this one task."""
_PERIOD_S = 1 / 20
"""Donkey's usual rate. A tub's timestamps say when a record was written, not when it was captured."""


def _items(folder: Path, name: str, options: ReadOptions) -> Iterator[Item]:
    """A deleted stretch or a new session breaks the flow of time, so each unbroken run is an episode."""
    contents = json_lines(folder / "manifest.json")[-1]
    deleted = set(contents["deleted_indexes"])
    records = [record for path in contents["paths"] for record in json_lines(folder / path)]
    kept = enumerate(record for record in records if record["_index"] not in deleted)
    grouped = groupby(kept, lambda pair: (pair[1]["_index"] - pair[0], pair[1].get("_session_id")))
    runs = [[record for _, record in run] for _, run in grouped]
    if not runs:
        raise DataError("it has no records, or all of them are deleted.")
    for run in runs:
        run_name = name if len(runs) == 1 else f"{name}/from_{run[0]['_index']:06d}"
        yield Item(run_name, partial(_episode, folder, run_name, run))


def _episode(folder: Path, name: str, records: list[dict[str, Any]]) -> Stored:
    # Positive steering is to the right there, and positive yaw to the left here.
    actions = [(record["user/throttle"], 0.0, 0.0 - record["user/angle"]) for record in records]
    episode = Episode(
        name=name,
        images=image_files([folder / "images" / record["cam/image_array"] for record in records]),
        actions=np.array(actions, np.float32),
        instruction=INSTRUCTION,
        units="joystick",
        period_s=_PERIOD_S,
        policy_driven=np.array([record.get("user/mode", "user") != "user" for record in records]),
    )
    return Stored(episode)


FORMAT = Format(
    "Donkey Car tubs", lambda path: (path / "manifest.json").is_file() and any(path.glob("*.catalog")), _items
)
