"""A ROS 2 node that spins on a thread of its own and leaves signals to us."""

import threading

from mobile_vla.core.errors import SetupError

try:
    import geometry_msgs.msg as geometry
    import nav_msgs.msg as navigation
    import rclpy
    import sensor_msgs.msg as sensor
    import std_msgs.msg as standard
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.qos import QoSProfile, ReliabilityPolicy
    from rclpy.signals import SignalHandlerOptions
except ImportError as error:
    raise SetupError(
        f"ROS 2 cannot be imported ({error}). Source its setup.bash, and use a virtual environment that was made "
        "with --system-site-packages."
    ) from error

__all__ = ["NEWEST_ONLY", "SpinningNode", "geometry", "navigation", "sensor", "standard"]

NEWEST_ONLY = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For sensors: it matches every publisher, and never holds a backlog of old messages."""


class SpinningNode:
    def __init__(self, name: str) -> None:
        self._context = rclpy.Context()
        # With its own handlers, rclpy would shut down at Ctrl-C before the robot could be told to stop.
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node(name, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._closing = False
        self._thread = threading.Thread(target=self._spin, name=name, daemon=True)
        self._thread.start()

    def _spin(self) -> None:
        while not self._closing:
            self._executor.spin_once(timeout_sec=0.05)

    def close(self) -> None:
        self._closing = True
        self._thread.join()
        self.node.destroy_node()
        self._context.shutdown()
