"""The navigator, with the simulator's truth in place of what the scout would see."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobile_vla.core.command_parser import parse_command
from mobile_vla.core.commands import Command
from mobile_vla.core.episode import Traits
from mobile_vla.core.motion import Pose
from mobile_vla.core.policy import Context
from mobile_vla.core.routes import Exit, Route
from mobile_vla.runtime.wayfinding.navigator import Navigator
from mobile_vla.runtime.wayfinding.reckoning import Reckoning
from mobile_vla.runtime.wayfinding.sighting import Sighting
from mobile_vla.runtime.wayfinding.steering import steer, turn_by
from mobile_vla.sim.geometry import Footprint
from mobile_vla.sim.hardware import BASE_RADIUS, Camera
from mobile_vla.sim.houses import Doorway, House
from mobile_vla.sim.views import truth_of
from mobile_vla.sim.world import Room, Thing

CAMERA = Camera(0.4, 0.1, math.radians(75), (200, 200), False)
BOX = Traits(colour="red", kind="box")


def thing(colour, kind, x, y):
    return Thing(colour, kind, (0, 0, 0), (), Footprint(x, y, radius=0.2))


# Three rooms in a row, each with a red box. The lamp stands by the eastern doorway.
THINGS = *(thing("red", "box", x, -1.3) for x in (-4.5, 0, 4.5)), thing("blue", "lamp", 1.3, 1.4)
WALLS = tuple(Footprint(x, y, 0, 0.05, 0.7) for x in (-2, 2) for y in (-1.3, 1.3))
HOUSE = House(Room(6, 2, THINGS, walls=WALLS), (), (Doorway((0, 1), -2, 0, 0, 1.2), Doorway((1, 2), 2, 0, 0, 1.2)))


def sighting(pose, scale):
    truth = truth_of(HOUSE, CAMERA, pose, 28)
    names = [(each.colour, each.kind) for each in THINGS] + [()]
    traits = {
        name: np.array([name in names[each] for each in truth.things], float)
        for name in ("red", "blue", "box", "lamp", "ball")
    }
    here, walls = 1.0 * (truth.same_room & (truth.things >= 0)), np.exp(-4j * pose.yaw)
    return Sighting(
        scale * truth.obstacles,
        here,
        traits,
        1.0 * truth.doorway,
        scale * truth.doorway_at,
        truth.doorway_through,
        walls,
    )


def drive(route, pose, scale=1.0):
    """Where it stops, or None if it gives up."""
    navigator = Navigator(route)
    for _ in range(200):
        command = navigator.decide(sighting(pose, scale), pose, pose)
        if command is None or command.kind == "stop":
            return command and pose
        command = parse_command(str(command))
        for _ in range(8):
            pose = pose.advanced(command.twist, command.duration_s / 8)
            assert HOUSE.room.clearance(pose.x, pose.y) > BASE_RADIUS
    pytest.fail("It neither stopped nor gave up.")


NORTH, EAST = Pose(0, 0, math.pi / 2), Pose(-0.5, 0.3, 0)


@pytest.mark.parametrize("scale", [0.85, 1.2])
@pytest.mark.parametrize(
    ("start", "exits", "box"),
    [
        (NORTH, [], 1),
        (NORTH, [Exit("left")], 0),
        (NORTH, [Exit("right")], 2),
        (EAST, [Exit("ahead")], 2),
        (EAST, [Exit("behind")], 0),
        (Pose(0, 0, math.pi), [Exit(landmark=Traits(kind="lamp"))], 2),
        (Pose(-4.5, 1, 2), [Exit(), Exit()], 2),
    ],
)
def test_it_ends_at_the_box_that_the_route_leads_to_though_it_misjudges_distances(start, exits, box, scale):
    end = drive(Route(tuple(exits), BOX), start, scale)
    assert THINGS[box].footprint.distance(end.x, end.y) < 1.0


@pytest.mark.parametrize(
    ("start", "route"),
    [
        (NORTH, Route((), Traits(kind="ball"))),
        (NORTH, Route((Exit("left"), Exit()), BOX)),
        (NORTH, Route((Exit(landmark=Traits(kind="ball")),), BOX)),
        (Pose(-4.5, 0.5, math.pi / 2), Route((Exit("left"),), BOX)),
    ],
)
def test_it_gives_up_where_there_is_no_such_thing_or_no_such_way_on(start, route):
    assert drive(route, start) is None


def test_it_steers_round_what_stands_in_the_way_and_not_round_what_lies_behind():
    post = np.array([0.8 - 0.05j])
    assert steer(2, post, 0).kind == "turn" and steer(2, post, 0).amount > 0
    assert steer(2, -post / 3, 0) == Command("forward", 0.75)


@given(st.floats(-math.pi, math.pi))
def test_every_turn_can_be_said(angle):
    assert parse_command(str(turn_by(angle))).kind == "turn"


@given(st.floats(-3, 3), st.floats(0.3, 2), st.floats(0, 1))
def test_without_odometry_it_reckons_an_early_frame_as_odometry_would(turn, ahead, done):
    reckoning = Reckoning()
    for command in (Command("turn", turn), Command("forward", ahead)):
        reckoning.expect(command)
    early = Pose(done * ahead * math.cos(turn), done * ahead * math.sin(turn), turn)
    remaining = Pose((1 - done) * ahead)
    eye, end = reckoning.locate(Context(remaining=remaining))
    assert eye == pytest.approx(early, abs=1e-9)
    assert Reckoning().locate(Context(odometry=early, remaining=remaining))[1] == pytest.approx(end, abs=1e-9)
