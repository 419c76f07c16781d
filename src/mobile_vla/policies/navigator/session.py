"""One instruction: each step senses obstacles, perceives a new view if there is one, and asks the search for a move."""

import math
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.body import Body
from mobile_vla.core.errors import InputError
from mobile_vla.core.images import Image, check_rgb, squash
from mobile_vla.core.map_view import FREE, OBSTACLE, MapView
from mobile_vla.core.motion import STOP, Pose, wrap_angle
from mobile_vla.core.policy import Context, Decision
from mobile_vla.core.sensors import checked_context
from mobile_vla.policies.navigator.goal import Goal
from mobile_vla.policies.navigator.mapping.grid import CELL_M, Layer
from mobile_vla.policies.navigator.mapping.landmarks import Snapshot, associate
from mobile_vla.policies.navigator.mapping.localisation import LONGEST_GAP_S
from mobile_vla.policies.navigator.mapping.memory import Map
from mobile_vla.policies.navigator.mapping.readings import read_depth, read_floor, read_scan
from mobile_vla.policies.navigator.perception.dense import Percept
from mobile_vla.policies.navigator.perception.network import Detection, Network
from mobile_vla.policies.navigator.perception.optics import Optics, optics_of
from mobile_vla.policies.navigator.perception.recognition import Recogniser
from mobile_vla.policies.navigator.planning.routes import WIDEST_SIDE_M, Routes
from mobile_vla.policies.navigator.planning.steering import PERIOD_S
from mobile_vla.policies.navigator.planning.viewpoints import Sight, mark_looked
from mobile_vla.policies.navigator.recognition_queue import RecognitionQueue
from mobile_vla.policies.navigator.skills.candidates import Candidates
from mobile_vla.policies.navigator.skills.go_to import GoTo
from mobile_vla.policies.navigator.skills.situation import Move, Situation

_MOTOR_DELAY_S = 0.08
"""A typical base goes on with its last command for this long."""
_LONGEST_STEP_S = 5.0
_MOST_YAW_DEG, _FARTHEST_BLIND_M = 20.0, 6.0
_SNAPSHOT_SIZE = (224, 224)
_FARTHEST_SIGHTING_M = 7.0
_DEPTH_ERROR, _MONOCULAR_ERROR = 0.04, 0.15


class StoppedSession:
    """For an order to stop, which needs no camera."""

    def __init__(self, world: Map) -> None:
        self.map = world

    def step(self, rgb: Image, context: Context | None = None) -> Decision:
        return Decision(STOP, PERIOD_S, done=True, label="stopped")


class NavigatorSession:
    def __init__(self, network: Network, recogniser: Recogniser, size: tuple[int, int], goal: Goal, world: Map) -> None:
        self.map = world
        """For `Navigator.start`, so that the next instruction begins with what this one learned."""
        self._network, self._size = network, size
        self._skill = GoTo(goal, world)
        self._recognition = RecognitionQueue(recogniser, goal.interest)
        self._last: Decision | None = None
        self._captured_at_s: float | None = None
        self._perceived_yaw = 0.0
        self._steps_unperceived = 0
        self._look_next = True

    def step(self, rgb: Image, context: Context | None = None) -> Decision:
        check_rgb(rgb)
        if context is None or context.camera is None:
            raise InputError(
                "The navigator measures distances in the picture, and needs to know the camera. Give it as "
                "Context(camera=Camera(fov_deg=80, height_m=0.4, pitch_deg=5)), with your own figures."
            )
        camera, context = context.camera, checked_context(context, rgb)
        optics = optics_of(camera, context.aspect_of(rgb), self._size)
        _check_mounting(optics)
        if context.odometry and not all(map(math.isfinite, context.odometry)):
            raise InputError(f"The odometry {tuple(context.odometry)} is not finite.")
        if context.body and context.body.side_m > WIDEST_SIDE_M:
            raise InputError(
                f"The navigator plans for robots up to {2 * WIDEST_SIDE_M:g} m wide, and this one is wider."
            )
        if self._last and (self._last.done or self._last.gave_up):
            return self._last
        return self._decide(rgb, context, optics)

    def _decide(self, rgb: Image, context: Context, optics: Optics) -> Decision:
        began_s, world, candidates = perf_counter(), self.map, self._skill.candidates
        elapsed_s = self._elapsed_s(context)
        under_way = context.under_way or (self._last.twist if self._last else STOP)
        depth = None if context.depth is None else optics.rectified_depth(context.depth)[::2, ::2].copy()
        percept = self._network.perceive(rgb, optics) if self._is_new_view(optics, depth is not None) else None
        detections = self._network.detect(percept, depth) if percept else []

        # Nothing above has changed the session, so a step that is refused leaves it as it was.
        self._captured_at_s = context.captured_at_s
        world.time_s += elapsed_s
        if self._last:
            world.localiser.move_to(context.odometry, under_way, elapsed_s)
        else:
            world.localiser.move_to(context.odometry, STOP, LONGEST_GAP_S)
        body = context.body or Body()
        pose = self._map_obstacles(context.scan, depth, percept, optics, body)
        snapshot = None
        self._steps_unperceived += 1
        if percept:
            self._perceived_yaw, self._steps_unperceived = pose.yaw, 0
            frame = squash(rgb, _SNAPSHOT_SIZE) if optics.sources is None else percept.rgb
            snapshot = self._map_objects(detections, frame, pose, depth is not None)
            candidates.update(sighting.landmark for sighting in snapshot.sightings)
        standing = self._last is None or self._last.twist == STOP
        candidates.update(
            self._recognition.work(world.landmarks, world.time_s, standing, self._skill.studied, context.real_time)
        )
        delay_s = _MOTOR_DELAY_S + (perf_counter() - began_s) * context.real_time
        routes, sight = Routes(world.grid, pose, body, pose.advanced(under_way, delay_s)), _sight_of(optics)
        if percept:
            mark_looked(routes, pose, sight)
        move = self._skill.step(Situation(routes, sight, percept is not None, self._recognition.idle))
        self._look_next = move.looking
        self._last = Decision(
            move.twist,
            PERIOD_S,
            done=move.ending == "arrived",
            gave_up=move.ending == "gave up",
            label=move.label,
            confidence=move.confidence,
            grounding=_heatmap(percept, snapshot, candidates) if percept and snapshot else None,
            floor=percept.free if percept else None,
            map=_view_of(routes, move, candidates),
        )
        return self._last

    def _elapsed_s(self, context: Context) -> float:
        if self._last is None:
            return PERIOD_S
        if context.captured_at_s is None or self._captured_at_s is None:
            return self._last.duration
        return float(np.clip(context.captured_at_s - self._captured_at_s, 1e-3, _LONGEST_STEP_S))

    def _is_new_view(self, optics: Optics, has_depth: bool) -> bool:
        """The backbone takes most of a step's time, and neighbouring frames say much the same."""
        if self._last is None or self._look_next:
            return True
        turned = abs(
            wrap_angle(self.map.localiser.pose.yaw + self._last.twist.angular_z * PERIOD_S - self._perceived_yaw)
        )
        return turned > 0.75 * optics.half_fov or self._steps_unperceived >= 1 + has_depth

    def _map_obstacles(
        self,
        scan: np.ndarray | None,
        depth: np.ndarray | None,
        percept: Percept | None,
        optics: Optics,
        body: Body,
    ) -> Pose:
        """Gives the robot's pose in the map."""
        grid, localiser, readings = self.map.grid, self.map.localiser, {}
        if scan is not None:
            readings[Layer.SCAN] = read_scan(scan)
        if depth is not None:
            readings[Layer.DEPTH] = read_depth(depth, optics, body.height_m)
        if readings:
            localiser.correct(readings[max(readings)])
        if percept:
            readings[Layer.VISION] = read_floor(percept, body.height_m, readings.get(Layer.SCAN), depth)
        grid.advance(localiser.pose, body.side_m)
        for layer, reading in readings.items():
            grid.integrate(layer, reading, localiser.pose)
        return localiser.pose

    def _map_objects(self, detections: list[Detection], rgb: Image, pose: Pose, has_depth: bool) -> Snapshot:
        snapshot, error = Snapshot(rgb, pose), _DEPTH_ERROR if has_depth else _MONOCULAR_ERROR
        for detection in detections:
            if detection.segment.range_m < _FARTHEST_SIGHTING_M:
                associate(self.map.landmarks, detection, snapshot, self.map.time_s, error)
        return snapshot


def _check_mounting(optics: Optics) -> None:
    camera = optics.camera
    if abs(camera.yaw_deg) > _MOST_YAW_DEG:
        raise InputError(f"The camera is turned {camera.yaw_deg:g} degrees aside, and the navigator must see ahead.")
    if camera.height_m > -_sight_of(optics).lowest_slope * _FARTHEST_BLIND_M:
        raise InputError(
            f"From {camera.height_m:g} m high, with a pitch of {camera.pitch_deg:g} degrees, the camera sees no floor "
            f"within {_FARTHEST_BLIND_M:g} m. Tilt it down; down is positive."
        )


def _sight_of(optics: Optics) -> Sight:
    """A narrower lens recognises things from further away."""
    middle = optics.rays[[-1, 0], optics.rays.shape[1] // 2]
    lowest, highest = (middle[:, 2] / np.maximum(middle[:, 0], 0.1)).tolist()
    range_m = float(np.clip(6.0 * optics.focal, 2.6, 4.0))
    return Sight(0.9 * optics.half_fov, range_m, optics.camera.height_m, lowest, highest)


def _heatmap(percept: Percept, snapshot: Snapshot, candidates: Candidates) -> NDArray[np.float32]:
    heatmap = np.zeros_like(percept.free)
    for sighting in snapshot.sightings:
        heatmap[sighting.mask] = candidates.probability(sighting.landmark)
    return heatmap


def _view_of(routes: Routes, move: Move, candidates: Candidates) -> MapView:
    grid = routes.grid
    cells = np.where(routes.obstacles, np.uint8(OBSTACLE), grid.known * np.uint8(FREE))
    x, y = np.flatnonzero(cells.any(axis=1)), np.flatnonzero(cells.any(axis=0))
    left, bottom = (grid.origin + CELL_M * np.array([x[0], y[0]])).tolist()
    path = routes.path_to(grid.cell(move.target[:2]))[::-3][::-1].tolist() if move.target else []
    cropped = cells[x[0] : x[-1] + 1, y[0] : y[-1] + 1].copy()
    return MapView(cropped, (left, bottom), CELL_M, routes.pose, tuple((x, y) for x, y in path), candidates.shown())
