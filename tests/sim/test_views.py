import math
from dataclasses import replace

import numpy as np
import pytest

from mobile_vla.core.episode import FLOOR, MASK_SIZE
from mobile_vla.core.motion import Pose
from mobile_vla.sim.appearance import HELD_OUT_PAIRS, TRAINING_PATTERNS
from mobile_vla.sim.drawing.rendering import Renderer
from mobile_vla.sim.geometry import Footprint
from mobile_vla.sim.hardware import Camera
from mobile_vla.sim.houses import Doorway, House
from mobile_vla.sim.views import draw_views, truth_of
from mobile_vla.sim.world import Room

LEVEL = Camera(0.4, 0.0, math.pi / 2, (200, 200), False)
WALLS = Footprint(0, 1.25, 0, 0.05, 0.75), Footprint(0, -1.25, 0, 0.05, 0.75)
TWO_ROOMS = House(Room(3, 2, walls=WALLS), (), (Doorway((0, 1), 0, 0, 0, 1.0),))


@pytest.mark.parametrize("yaw", [0, math.pi])
def test_a_doorway_two_metres_ahead_is_the_middle_quarter_of_a_right_angle_of_view(yaw):
    truth = truth_of(TWO_ROOMS, LEVEL, Pose(-2 * math.cos(yaw), 0, yaw), 16)
    assert np.flatnonzero(truth.doorway).tolist() == [6, 7, 8, 9]
    assert truth.doorway_at[7] == pytest.approx(2) and truth.doorway_through[7] == pytest.approx(1)
    assert truth.obstacles.real[[3, 7]] == pytest.approx([1.95, 5], abs=0.05)
    assert truth.obstacles[3].imag > 0 and truth.same_room[[3, 7]].tolist() == [True, False]


@pytest.mark.parametrize("number", range(4))
def test_the_free_floor_ends_where_the_renderer_draws_its_end(number):
    world, house, poses = draw_views(0, number, 3)
    house = replace(house, room=replace(house.room, things=()))
    camera, renderer = world.camera, Renderer(replace(world, room=house.room))
    for pose in poses:
        ahead = truth_of(house, camera, pose, MASK_SIZE[1]).obstacles.real
        below = np.tan(np.arctan2(camera.height, ahead) - camera.pitch) / math.tan(camera.vertical_fov / 2)
        rows_of_floor = (MASK_SIZE[0] * (1 - below) / 2).clip(0, MASK_SIZE[0])
        assert np.median(abs((renderer.mask(pose) == FLOOR).sum(axis=0) - rows_of_floor)) < 2


def test_views_show_nothing_that_evaluation_holds_out():
    for world, _, _ in (draw_views(0, number, 1) for number in range(30)):
        assert not {(thing.colour, thing.kind) for thing in world.room.things} & HELD_OUT_PAIRS
        assert {world.look.floor.pattern, world.look.walls.pattern} <= set(TRAINING_PATTERNS)
