"""A robot behind ROS 2 topics."""

import json
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mobile_vla.control.profiles import RobotProfile
from mobile_vla.control.ros_node import NEWEST_ONLY, SpinningNode, geometry, navigation, sensor, standard
from mobile_vla.control.safety import STALE_S, EmergencyStop, stop_surely
from mobile_vla.core.errors import SetupError
from mobile_vla.core.motion import Pose, Twist
from mobile_vla.core.robot import Observation, Scan, Vitals
from mobile_vla.core.ros_images import depth_of, image_of
from mobile_vla.core.sensors import checked_depth

_DISCOVERY_S = 10.0
_SETTLING_S = 1.0
"""Discovery has no end to wait for. After the camera and the base, this is for a range finder to be found too."""
_DEPTH_SKEW_S = 0.12
"""A depth image that is further than this from a frame in time does not show the same view."""
_DEPTHS_KEPT = 8


class _Arrival(NamedTuple):
    """A picture, with the newest odometry and scan at the time when it came."""

    message: Any
    at_s: float
    odometry: Pose | None = None
    scan: np.ndarray | None = None

    def apart_s(self, other: "_Arrival") -> float:
        """By the stamps if both have one, and otherwise by their arrival."""
        mine, theirs = (each.message.header.stamp for each in (self, other))
        stamps = mine.sec + mine.nanosec / 1e9, theirs.sec + theirs.nanosec / 1e9
        return float(abs(stamps[0] - stamps[1]) if all(stamps) else abs(self.at_s - other.at_s))


class Ros2Robot:
    """In a dry run it has no publisher for commands, so nothing can move."""

    real_time = True

    def __init__(self, profile: RobotProfile, emergency: EmergencyStop, dry_run: bool = False) -> None:
        self._profile, topics = profile, profile.topics
        self._ros = SpinningNode("mobile_vla")
        self._frame = _Arrival(None, -math.inf)
        self._depths: tuple[_Arrival, ...] = ()
        self._scan: tuple[np.ndarray, float] | None = None
        self._odometry: Pose | None = None
        self._commands: Any = None
        node = self._ros.node
        camera_type = sensor.CompressedImage if topics.camera.endswith("compressed") else sensor.Image
        node.create_subscription(camera_type, topics.camera, self._on_frame, NEWEST_ONLY)
        if topics.odometry:
            node.create_subscription(navigation.Odometry, topics.odometry, self._on_odometry, NEWEST_ONLY)
        if topics.scan:
            node.create_subscription(sensor.LaserScan, topics.scan, self._on_scan, NEWEST_ONLY)
        if topics.depth:
            depth_type = sensor.CompressedImage if topics.depth.endswith("compressedDepth") else sensor.Image
            node.create_subscription(depth_type, topics.depth, self._on_depth, NEWEST_ONLY)
        node.create_subscription(standard.Empty, topics.emergency_stop, lambda _: emergency.engage(), 10)
        self._status = node.create_publisher(standard.String, topics.status, 10)
        try:
            self._connect(dry_run)
        except BaseException:
            self._ros.close()
            raise

    @property
    def has_scan(self) -> bool:
        return self._scan is not None

    def observe(self) -> Observation:
        frame = self._frame
        rgb, paired = image_of(frame.message), self._depth_for(frame)
        depth = None if paired is None else checked_depth(depth_of(paired.message), rgb.shape)
        return Observation(rgb, frame.at_s, frame.odometry or self._odometry, scan=frame.scan, depth=depth)

    def vitals(self) -> Vitals:
        scan = self._scan and Scan(self._scan[0], self.now() - self._scan[1])
        return Vitals(self.now() - self._frame.at_s, scan, self._odometry)

    def move(self, twist: Twist) -> None:
        if self._commands is None:
            return
        message = self._commands.msg_type()
        body = getattr(message, "twist", message)
        body.linear.x, body.linear.y, body.angular.z = map(float, twist)
        if body is not message:
            message.header.stamp, message.header.frame_id = self._ros.node.get_clock().now().to_msg(), "base_link"
        self._commands.publish(message)

    def now(self) -> float:
        return time.monotonic()

    def wait(self, duration_s: float) -> None:
        time.sleep(duration_s)

    def close(self) -> None:
        stop_surely(self)
        self._ros.close()

    def listen(self, on_instruction: Callable[[str], None]) -> None:
        topic = self._profile.topics.instruction
        self._ros.node.create_subscription(standard.String, topic, lambda message: on_instruction(message.data), 10)

    def report(self, **status: object) -> None:
        self._status.publish(standard.String(data=json.dumps(status, ensure_ascii=False)))

    def _connect(self, dry_run: bool) -> None:
        node, topics = self._ros.node, self._profile.topics
        self._wait_for(lambda: self._frame.message is not None, f"No picture came on {topics.camera}")
        if topics.depth:
            self._wait_for(
                lambda: self._depth_for(self._frame) is not None,
                f"No depth image with the time of a frame came on {topics.depth}",
            )
        self.observe()  # A picture that cannot be read is an error now, and not in mid-run.
        if not dry_run:
            self._wait_for(lambda: node.count_subscribers(topics.cmd_vel) > 0, f"Nothing listens on {topics.cmd_vel}")
        time.sleep(_SETTLING_S)
        if topics.scan and node.count_publishers(topics.scan):
            self._wait_for(lambda: self.has_scan, f"No scan came on {topics.scan}")
        if not dry_run:
            self._commands = node.create_publisher(self._twist_type(), topics.cmd_vel, 1)
            self._wait_for(
                lambda: self._commands.get_subscription_count() > 0, f"No base takes our commands on {topics.cmd_vel}"
            )

    def _twist_type(self) -> Any:
        """The wrong type would deliver nothing, with no warning."""
        topics = self._profile.topics
        expected = {
            info.topic_type.rpartition("/")[2]
            for info in self._ros.node.get_subscriptions_info_by_topic(topics.cmd_vel)
        }
        usable = expected & ({topics.twist_type} if topics.twist_type else {"Twist", "TwistStamped"})
        if len(usable) != 1:
            raise SetupError(
                f"The subscribers of {topics.cmd_vel} expect {' and '.join(sorted(expected))}. "
                "Set topics.twist_type in the --profile to the one that the base takes: Twist or TwistStamped."
            )
        return getattr(geometry, usable.pop())

    def _wait_for(self, ready: Callable[[], bool], complaint: str) -> None:
        deadline_s = self.now() + _DISCOVERY_S
        while not ready():
            if self.now() > deadline_s:
                node = self._ros.node
                published = [name for name, _ in node.get_topic_names_and_types() if node.count_publishers(name)]
                raise SetupError(
                    f"{complaint} within {_DISCOVERY_S:g} s. Start the robot's drivers, or correct `topics` in the "
                    f"--profile. Published now: {', '.join(published)}."
                )
            time.sleep(0.02)

    def _on_frame(self, message: Any) -> None:
        """Frames are timed by their arrival, since clocks differ. One that repeats a stamp is not new."""
        previous, stamp = self._frame.message, message.header.stamp
        if previous is None or stamp != previous.header.stamp or not (stamp.sec or stamp.nanosec):
            scan = self.vitals().scan
            points = scan.points if scan and scan.age_s <= STALE_S else None
            self._frame = _Arrival(message, self.now(), self._odometry, points)

    def _on_depth(self, message: Any) -> None:
        self._depths = (*self._depths, _Arrival(message, self.now()))[-_DEPTHS_KEPT:]

    def _depth_for(self, frame: _Arrival) -> _Arrival | None:
        nearest = min(self._depths, key=frame.apart_s, default=None)
        return nearest if nearest and frame.apart_s(nearest) <= _DEPTH_SKEW_S else None

    def _on_odometry(self, message: Any) -> None:
        position, turn = message.pose.pose.position, message.pose.pose.orientation
        yaw = math.atan2(2 * (turn.w * turn.z + turn.x * turn.y), 1 - 2 * (turn.y**2 + turn.z**2))
        self._odometry = Pose(position.x, position.y, yaw)

    def _on_scan(self, message: Any) -> None:
        # REP 117: minus infinity is something too near to measure. Other values out of range are no reading.
        ranges = np.nan_to_num(np.array(message.ranges), neginf=max(message.range_min, 0.01))
        bearings = self._profile.scan_yaw + message.angle_min + message.angle_increment * np.arange(len(ranges))
        valid = (ranges > 0) & (ranges >= np.float32(message.range_min)) & (ranges <= message.range_max)
        self._scan = (ranges * np.array([np.cos(bearings), np.sin(bearings)])).T[valid], self.now()
