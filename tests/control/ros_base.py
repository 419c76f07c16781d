"""Run in the ROS environment: a base of our own making, which starts `drive`, injects a fault, and prints as JSON
what it was commanded. `ros_base.py FAULT [options of drive]`."""

import array
import json
import signal
import subprocess
import sys
import time

import rclpy
from geometry_msgs.msg import Twist
from sensor_msgs.msg import Image, LaserScan
from std_msgs.msg import Empty, String

from tests.fakes import ScriptedPolicy, served

fault, options = sys.argv[1], sys.argv[2:]
rclpy.init()
node, commands, statuses, fault_at = rclpy.create_node("base"), [], [], None
camera, scan = node.create_publisher(Image, "/camera", 1), node.create_publisher(LaserScan, "/scan", 1)
stop, instruct = (
    node.create_publisher(Empty, "/mobile_vla/emergency_stop", 1),
    node.create_publisher(String, "/mobile_vla/instruction", 1),
)
node.create_subscription(Twist, "/cmd_vel", lambda twist: commands.append((time.monotonic(), twist.linear.x)), 100)
node.create_subscription(String, "/mobile_vla/status", lambda text: statuses.append(json.loads(text.data)), 100)


def sense():
    frame = Image(height=2, width=2, encoding="bgr8", step=6, data=array.array("B", [0, 0, 200] * 4))
    if not (fault_at and fault == "camera"):
        camera.publish(frame)
    ahead = 0.2 if fault_at and fault == "obstacle" else float("inf")
    scan.publish(LaserScan(angle_increment=3.14, range_min=0.1, range_max=3.0, ranges=[ahead, 0.15, 0.0]))


def decide(step, rgb, instruction):
    if fault_at and fault == "server":
        raise RuntimeError("injected")
    if fault_at and fault == "slow":
        time.sleep(2)
    return 0.1 if instruction == "slowly" else int(rgb[0, 0, 0]) / 1000, 0, 0


node.create_timer(0.05, sense)
with served(ScriptedPolicy(decide)) as url:
    command = [sys.executable, "-m", "mobile_vla", "drive", url, "go", "--robot", "ros2", *options]
    drive = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    while drive.poll() is None:
        rclpy.spin_once(node, timeout_sec=0.01)
        if len(statuses) >= 3 and not fault_at:
            fault_at = time.monotonic()
            if fault.startswith("SIG"):
                drive.send_signal(getattr(signal, fault))
            elif fault == "emergency":
                stop.publish(Empty())
            elif fault == "instruction":
                instruct.publish(String(data="slowly"))
        if fault == "instruction" and commands and commands[-1][1] == 0.1:
            stop.publish(Empty())
    for _ in range(30):
        rclpy.spin_once(node, timeout_sec=0.01)
print(json.dumps({"commands": commands, "statuses": statuses, "fault_at": fault_at, "exit": drive.returncode}))
