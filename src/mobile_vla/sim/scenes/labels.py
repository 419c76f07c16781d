"""The file that names a scene's objects."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import Field, model_validator

from mobile_vla.core.actions import Triple
from mobile_vla.core.errors import InputError, unknown_name
from mobile_vla.core.settings import Settings
from mobile_vla.sim.scenes.alignment import METRES, Alignment, Unit, Up
from mobile_vla.sim.scenes.grids import Floats
from mobile_vla.sim.scenes.occupancy import LOWEST_OBSTACLE_M
from mobile_vla.sim.scenes.scene import SceneObject
from mobile_vla.sim.scenes.triangles import Triangles

_SUFFIXES = (".json", ".yaml", ".yml")
_EXAMPLE = '[{"name": "sofa", "footprint": [1.0, 2.0, 3.0, 2.9]}]'
_SLACK_M = 0.1
_LOWEST_CEILING_M = 2.0


class Label(Settings):
    """The first of `footprint`, `box` and `body` that is given places the object."""

    name: str = Field(pattern=r"\w")
    footprint: tuple[float, float, float, float] | None = None
    """(xmin, ymin, xmax, ymax), once z is up."""
    zmin: float | None = None
    height: float | None = None
    """Of its bottom and of its top, above the floor. By default they are measured in the mesh."""
    box: tuple[Triple, Triple] | None = None
    """Two opposite corners, in the mesh file's own frame."""
    body: str | None = None
    """A body of the MJCF, a node of the glTF, or an object of the OBJ."""

    @model_validator(mode="after")
    def _check_place(self) -> "Label":
        if not (self.footprint or self.box or self.body):
            raise ValueError(f"{self.name} needs a footprint, a box or a body")
        if self.footprint and (self.footprint[0] > self.footprint[2] or self.footprint[1] > self.footprint[3]):
            raise ValueError(f"the footprint of {self.name} must be xmin, ymin, xmax, ymax, in that order")
        return self


class Labels(Settings):
    objects: tuple[Label, ...]
    unit: Unit | None = None
    up: Up | None = None


def labels_file(scene: Path) -> Path:
    stems = (f"{scene.stem}.objects", f"{scene.stem}_objects", "objects", scene.stem)
    beside = (scene.with_name(stem + suffix) for stem in stems for suffix in _SUFFIXES)
    if found := next(filter(Path.is_file, beside), None):
        return found
    raise InputError(
        f"Nothing names the objects of {scene}. Write {scene.stem}.objects.json beside it, as in {_EXAMPLE}, "
        "where a footprint is xmin, ymin, xmax, ymax in metres."
    )


def read_labels(path: Path) -> Labels:
    try:
        values: Any = (json.loads if path.suffix == ".json" else yaml.safe_load)(path.read_bytes())
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} is not valid JSON or YAML: {' '.join(str(error).split())}") from error
    if isinstance(values, list):
        values = {"objects": values}
    if not isinstance(values, dict) or not isinstance(values.get("objects"), list):
        raise InputError(f"{path} must list objects, as in {_EXAMPLE}.")
    # Other programs add notes of their own to each object.
    known = [
        {key: value for key, value in each.items() if key in Label.model_fields} if isinstance(each, dict) else each
        for each in values["objects"]
    ]
    return Labels.parse(values | {"objects": known}, path)


def place_objects(
    labels: Sequence[Label], source: Path, alignment: Alignment, bodies: Mapping[str, Triangles]
) -> tuple[SceneObject, ...]:
    """`bodies` are already aligned. Footprints may be in metres or in the mesh's unit, whichever fits."""
    triangles = np.concatenate(list(bodies.values()))
    low, high = triangles.min(axis=1).T.copy(), triangles.max(axis=1).T.copy()
    standing = (high[2] > LOWEST_OBSTACLE_M) & (low[2] < _LOWEST_CEILING_M)
    farthest = max((max(map(abs, label.footprint)) for label in labels if label.footprint), default=0.0)
    scale = METRES[alignment.unit] if farthest > 2 * np.abs(triangles[..., :2]).max() else 1.0
    objects, empty = [], []
    for label in labels:
        (xmin, ymin, zmin), (xmax, ymax, zmax) = _corners(label, scale, source, alignment, bodies).tolist()
        meets = (high[0] >= xmin - _SLACK_M) & (low[0] <= xmax + _SLACK_M)
        meets &= (high[1] >= ymin - _SLACK_M) & (low[1] <= ymax + _SLACK_M)
        if label.footprint and label.height is None:
            inside = meets & (low[0] >= xmin - _SLACK_M) & (high[0] <= xmax + _SLACK_M)
            inside &= (low[1] >= ymin - _SLACK_M) & (high[1] <= ymax + _SLACK_M)
            own = inside & standing if (inside & standing).any() else meets & standing
            zmax = float(high[2, own].max(initial=0.0))
        filled = meets & (high[2] >= zmin + min(zmax - zmin, _SLACK_M) / 2) & (low[2] <= zmax)
        if zmax <= 0 or not filled.any():
            empty.append(label.name)
        name = " ".join(label.name.replace("_", " ").casefold().split())
        objects.append(SceneObject(name, (xmin, ymin, xmax, ymax), zmin, zmax))
    if len(empty) > len(labels) / 4:
        (xmin, ymin, _), (xmax, ymax, top) = low.min(axis=1), high.max(axis=1)
        raise InputError(
            f"{source} puts the {empty[0]} where the mesh has nothing, like {len(empty)} of its {len(labels)} objects. "
            f"In metres with z up, the mesh spans x {xmin:.1f} to {xmax:.1f} and y {ymin:.1f} to {ymax:.1f}, and is "
            f"{top:.1f} high. Give footprints in that frame, or a `box` in the mesh file's own."
        )
    return tuple(objects)


def _corners(label: Label, scale: float, source: Path, alignment: Alignment, bodies: Mapping[str, Triangles]) -> Floats:
    """(2, 3): the least and the greatest."""
    if label.footprint:
        return scale * np.c_[np.reshape(label.footprint, (2, 2)), (label.zmin or 0.0, label.height or 0.0)]
    if label.box:
        return np.sort(alignment.apply(np.array(label.box)), axis=0)
    assert label.body
    # trimesh gives each material of one node a name of its own, with a suffix.
    parts = [part for name, part in bodies.items() if label.body in (name, name.rpartition("_")[0])]
    if not parts:
        raise InputError(f"{source}: {unknown_name('body', label.body, list(bodies)[:40])}")
    corners = np.concatenate([bodies[label.body]] if label.body in bodies else parts).reshape(-1, 3)
    return np.array([corners.min(axis=0), corners.max(axis=0)], float)
