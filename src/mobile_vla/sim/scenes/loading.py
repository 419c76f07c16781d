"""Reading a scene from a folder or a file."""

import json
from pathlib import Path

import mujoco
import numpy as np

from mobile_vla.sim.scenes.grids import Grid
from mobile_vla.sim.scenes.occupancy import StoredOccupancy
from mobile_vla.sim.scenes.scene import Scene, SceneObject


def load_scene(path: Path) -> tuple[Scene, StoredOccupancy | None]:
    objects = tuple(
        SceneObject(x["name"], tuple(x["footprint"]), x["zmin"], x["height"], x.get("body"))
        for x in json.loads((path / "objects.json").read_text())
    )
    with np.load(path / "occupancy.npz") as stored:
        grid = Grid(tuple(stored["origin"].tolist()), float(stored["cell"]), stored["blocked"].shape)
        occupancy = StoredOccupancy(grid, stored["blocked"] | ~stored["floor"], stored["reachable"])
    return Scene(path.name, mujoco.MjModel.from_xml_path(str(path / "scene.xml")), objects), occupancy
