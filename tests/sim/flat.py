"""A flat of two rooms, whose answers can be worked out on paper.

It spans x 0 to 8 and y 0 to 4. A wall at x = 4 leaves a doorway from y = 3 to 4. The red sofa stands against that
wall's far side, with a low table before it. A shelf hangs above the floor of the near room.
"""

import json
from dataclasses import replace

import numpy as np
import trimesh

from mobile_vla.core.motion import Pose
from mobile_vla.sim.hardware import Camera
from mobile_vla.sim.scenes.suite import SceneSuite, goal_named
from tests.sim.rooms import IDEAL

GREY, RED, BLUE = (160, 160, 160), (220, 20, 20), (20, 20, 220)
BOXES = {
    "floor": ((-0.1, -0.1, -0.1), (8.1, 4.1, 0), (120, 100, 80)),
    "south": ((0, -0.1, 0), (8, 0, 2.4), GREY),
    "north": ((0, 4, 0), (8, 4.1, 2.4), GREY),
    "west": ((-0.1, 0, 0), (0, 4, 2.4), GREY),
    "east": ((8, 0, 0), (8.1, 4, 2.4), GREY),
    "partition": ((3.95, 0, 0), (4.05, 3, 2.4), GREY),
    "sofa": ((4.05, 0.2, 0), (4.85, 1.8, 0.8), RED),
    "coffee table": ((5.1, 0.5, 0), (5.4, 1.5, 0.4), GREY),
    "refrigerator": ((0, 0, 0), (0.6, 0.6, 1.8), BLUE),
    "shelf": ((0, 3, 1.3), (0.8, 4, 1.7), GREY),
    "rug": ((1, 1, 0), (2.5, 2.5, 0.01), (40, 140, 40)),
}
NAMED = ("sofa", "coffee table", "refrigerator", "shelf", "rug")
OBJECTS = [
    {"name": name, "footprint": [*low[:2], *high[:2]], "zmin": low[2], "height": high[2]}
    for name, (low, high, _) in BOXES.items()
    if name in NAMED
]
LEVEL_CAMERA = Camera(0.5, 0.0, np.pi / 2, (60, 80), False)
Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


def write_mjcf(folder, scale=1, boxes=BOXES):
    geoms = "".join(
        '<geom name="{}" type="box" pos="{} {} {}" size="{} {} {}" rgba="{} {} {} 1"/>'.format(
            name, *scale * np.add(low, high) / 2, *scale * np.subtract(high, low) / 2, *np.divide(rgb, 255)
        )
        for name, (low, high, rgb) in boxes.items()
    )
    (folder / "flat.xml").write_text(f"<mujoco><worldbody>{geoms}</worldbody></mujoco>")
    (folder / "flat.objects.json").write_text(json.dumps(OBJECTS))
    return folder / "flat.xml"


def write_mesh(path, change=lambda vertices: vertices, labels=OBJECTS, longest_edge=None):
    """With vertex colours."""
    scene = trimesh.Scene()
    for name, (low, high, rgb) in BOXES.items():
        box = trimesh.creation.box(bounds=np.array([low, high], float))
        if longest_edge:
            box = box.subdivide_to_size(longest_edge)
        part = trimesh.Trimesh(change(box.vertices), box.faces, vertex_colors=np.tile(rgb, (len(box.vertices), 1)))
        scene.add_geometry(part, node_name=name, geom_name=name)
    scene.export(path)
    path.with_suffix(".objects.json").write_text(json.dumps(labels))
    return path


def world(path, start, goal="sofa", **changes):
    drawn = SceneSuite.of([path]).world("evaluation", 0, 0)
    goals = (goal_named(drawn.room.source, goal, f"go to the {goal}"), drawn.wrong_goal)
    return replace(drawn, **{"start": Pose(*start), "goals": goals, "motors": IDEAL, "camera": LEVEL_CAMERA} | changes)
