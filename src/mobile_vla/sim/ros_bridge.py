"""The simulator as a ROS 2 robot, on the topics of a profile."""

import array
import math
from typing import Any

import numpy as np

from mobile_vla.control.profiles import Topics
from mobile_vla.control.ros_node import SpinningNode, geometry, navigation, sensor
from mobile_vla.core.errors import InputError
from mobile_vla.core.images import encode_jpeg
from mobile_vla.core.motion import STOP, Twist
from mobile_vla.core.progress import say
from mobile_vla.sim.live import LiveBase

_SENSOR_PERIOD_S = 1 / 15
_COMMAND_TIMEOUT_S = 1.0
_BEARINGS = np.linspace(-math.pi, math.pi, 120, endpoint=False)
_FARTHEST_M = 3.5


class RosBridge:
    """Like a well-made base, it stops by itself when commands cease."""

    def __init__(self, robot: LiveBase, topics: Topics) -> None:
        self._robot, self._commanded_at_s = robot, math.inf
        self._ros = SpinningNode("mobile_vla_simulator")
        node, self._compressed = self._ros.node, topics.camera.endswith("compressed")
        self._camera = node.create_publisher(
            sensor.CompressedImage if self._compressed else sensor.Image, topics.camera, 1
        )
        self._odometry = topics.odometry and node.create_publisher(navigation.Odometry, topics.odometry, 1)
        self._scan = topics.scan and node.create_publisher(sensor.LaserScan, topics.scan, 1)
        node.create_subscription(getattr(geometry, topics.twist_type or "Twist"), topics.cmd_vel, self._on_command, 1)
        node.create_timer(_SENSOR_PERIOD_S, self._publish)

    def close(self) -> None:
        self._ros.close()

    def _on_command(self, message: Any) -> None:
        body = getattr(message, "twist", message)
        try:
            self._robot.move(Twist(body.linear.x, body.linear.y, body.angular.z))
            self._commanded_at_s = self._robot.now()
        except InputError as error:
            self._robot.move(STOP)
            say(str(error))

    def _publish(self) -> None:
        if self._robot.now() - self._commanded_at_s > _COMMAND_TIMEOUT_S:
            self._robot.move(STOP)
            self._commanded_at_s = math.inf
        seen, stamp = self._robot.observe(), self._ros.node.get_clock().now().to_msg()

        def send(publisher: Any, message: Any, frame: str) -> None:
            message.header.stamp, message.header.frame_id = stamp, frame
            publisher.publish(message)

        if self._compressed:
            send(
                self._camera,
                sensor.CompressedImage(format="jpeg", data=array.array("B", encode_jpeg(seen.rgb))),
                "camera",
            )
        else:
            height, width, _ = seen.rgb.shape
            pixels = array.array("B", seen.rgb.tobytes())
            send(
                self._camera,
                sensor.Image(height=height, width=width, encoding="rgb8", step=3 * width, data=pixels),
                "camera",
            )
        if self._odometry and seen.odometry:
            odometry = navigation.Odometry(child_frame_id="base_link")
            pose, (x, y, yaw) = odometry.pose.pose, map(float, seen.odometry)
            pose.position.x, pose.position.y, pose.orientation.z, pose.orientation.w = (
                x,
                y,
                math.sin(yaw / 2),
                math.cos(yaw / 2),
            )
            send(self._odometry, odometry, "odom")
        if self._scan:
            scan = sensor.LaserScan(
                angle_min=float(_BEARINGS[0]),
                angle_max=float(_BEARINGS[-1]),
                angle_increment=math.tau / len(_BEARINGS),
                range_min=0.05,
                range_max=_FARTHEST_M,
                ranges=array.array("f", self._robot.ranges(_BEARINGS, _FARTHEST_M)),
            )
            send(self._scan, scan, "base_link")
