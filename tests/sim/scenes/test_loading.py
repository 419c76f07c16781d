import json
import math

import numpy as np
import PIL.Image
import pytest
import trimesh

from mobile_vla.core.errors import InputError
from mobile_vla.evaluation.rollout import roll_out
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.scenes.loading import load_scene
from mobile_vla.sim.scenes.suite import SceneSuite
from tests.sim import flat

FACING_THE_SOFA = (6.5, 1, math.pi)


def assert_is_the_flat(path, tolerance_m=0.02):
    world = flat.world(path, FACING_THE_SOFA)
    assert world.room.clearance([2, 3.5, 7.5], [2, 1, 2]) == pytest.approx([1.95, 0.45, 0.5], abs=tolerance_m)
    assert world.room.contents.goal_names == ["coffee table", "refrigerator", "sofa"]
    red, green, blue = SimulatedBase(world, "diff").observe().rgb[27, 40].astype(int)
    assert red > 60 and red > 4 * max(green, blue)
    assert roll_out(None, flat.world(path, (2, 2, 0)), "diff", 60).outcome.success


def scanned(vertices):
    """Sloping, wavy and rough, with y up and the floor at -1.5."""
    x, y, _ = vertices.T
    bumps = 0.008 * x + 0.02 * np.sin(2 * x) * np.cos(y) + 0.015 * np.sin(997 * x + 631 * y)
    return (vertices + np.outer(bumps - 1.5, (0, 0, 1))) @ flat.Y_UP.T


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("flat.obj", lambda vertices: vertices),
        ("flat.obj", lambda vertices: 1000 * vertices),
        ("flat.obj", lambda vertices: 100 * vertices @ flat.Y_UP.T),
        ("flat.glb", lambda vertices: vertices @ flat.Y_UP.T),
        ("flat.glb", lambda vertices: np.add(vertices, (0, 0, 0.7))),
        ("flat.ply", lambda vertices: vertices),
    ],
)
def test_a_mesh_is_the_same_flat_in_any_unit_and_either_way_up(tmp_path, name, change):
    assert_is_the_flat(flat.write_mesh(tmp_path / name, change))


def test_mjcf_in_millimetres_is_the_same_flat(tmp_path):
    assert_is_the_flat(flat.write_mjcf(tmp_path, scale=1000))


def test_the_uneven_floor_of_a_scan_is_no_obstacle(tmp_path):
    assert_is_the_flat(flat.write_mesh(tmp_path / "scan.glb", scanned, longest_edge=0.3))


@pytest.mark.parametrize("name", ["flat.obj", "flat.glb"])
@pytest.mark.parametrize(
    "label",
    [
        {"body": "sofa"},
        {"box": [[4850, 800, -200], [4050, 0, -1800]]},
        {"footprint": [4.05, 0.2, 4.85, 1.8]},
        {"footprint": [4050, 200, 4850, 1800], "height": 800},
    ],
)
def test_an_object_is_placed_by_its_body_its_box_or_its_footprint(tmp_path, name, label):
    path = flat.write_mesh(tmp_path / name, lambda vertices: 1000 * vertices @ flat.Y_UP.T, [{"name": "Sofa", **label}])
    (sofa,) = load_scene(path)[0].objects
    assert sofa.name == "sofa" and (*sofa.footprint, sofa.height) == pytest.approx(
        (4.05, 0.2, 4.85, 1.8, 0.8), abs=1e-3
    )


def test_a_unit_and_an_axis_that_are_given_are_not_guessed(tmp_path):
    labels = {"unit": "ft", "up": "-z", "objects": flat.OBJECTS}
    assert_is_the_flat(flat.write_mesh(tmp_path / "flat.obj", lambda vertices: vertices * (1, -1, -1) / 0.3048, labels))


@pytest.mark.parametrize("name", ["flat.obj", "flat.glb"])
def test_a_texture_is_drawn_the_right_way_up(tmp_path, name):
    scene = trimesh.load_scene(flat.write_mesh(tmp_path / "plain.glb"))
    texels = np.zeros((16, 16, 3), np.uint8)
    texels[:8, :, 1] = texels[8:, :, 2] = 255
    visual = trimesh.visual.TextureVisuals([(0, 0), (1, 0), (1, 1), (0, 1)], image=PIL.Image.fromarray(texels))
    corners = [(7.9, 3, 0), (7.9, 1, 0), (7.9, 1, 1), (7.9, 3, 1)]
    scene.add_geometry(trimesh.Trimesh(corners, [(0, 1, 2), (0, 2, 3)], visual=visual))
    scene.export(tmp_path / name)
    (tmp_path / "objects.json").write_text(json.dumps(flat.OBJECTS))
    rgb = SimulatedBase(flat.world(tmp_path / name, (6.9, 2, 0)), "diff").observe().rgb
    assert (rgb[20, 40].argmax(), rgb[40, 40].argmax()) == (1, 2)


def test_stored_occupancy_is_the_collision_truth(tmp_path):
    flat.write_mjcf(tmp_path).rename(tmp_path / "scene.xml")
    (tmp_path / "flat.objects.json").rename(tmp_path / "objects.json")
    blocked = np.zeros((160, 80), bool)
    blocked[40, 40] = True
    np.savez(tmp_path / "occupancy.npz", blocked=blocked, origin=(0, 0), cell=0.05)
    assert flat.world(tmp_path, (2, 2, 0)).room.clearance(2.325, 2.025) == pytest.approx(0.3, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("flat.glb", "", "flat.glb is empty"),
        ("flat.glb", "not a mesh", "flat.glb cannot be read"),
        ("flat.obj", "v 0 0 0\nv 1 0 0\n", "holds no triangles"),
        ("flat.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "no level floor"),
        ("flat.xml", "<mujoco><wall/></mujoco>", "not MJCF"),
        ("flat.xml", "<mujoco/>", "holds no triangles"),
        ("flat.usdz", "PK", "Convert it"),
        ("flat.objects.json", None, "Nothing names the objects"),
        ("flat.objects.json", "[{", "not valid JSON"),
        ("flat.objects.json", "[]", "has no goal"),
        ("flat.objects.json", '[{"name": "sofa"}]', "needs a footprint"),
        ("flat.objects.json", '[{"name": "sofa", "body": "soffa"}]', "Did you mean 'sofa'"),
        ("flat.objects.json", '[{"name": "sofa", "footprint": [4, -2, 5, -1]}]', "where the mesh has nothing"),
        ("flat.objects.json", '[{"name": "sofa", "footprint": [6, 2, 7, 3]}]', "where the mesh has nothing"),
        ("flat.objects.json", '{"units": "mm", "objects": []}', "Did you mean 'unit'"),
    ],
)
def test_a_bad_scene_gets_a_message(tmp_path, name, content, cause):
    scene, spoiled = flat.write_mjcf(tmp_path), tmp_path / name
    spoiled.unlink() if content is None else spoiled.write_text(content)
    with pytest.raises(InputError, match=cause):
        SceneSuite.of([scene if name.endswith(".json") else spoiled]).world("evaluation", 0, 0)
