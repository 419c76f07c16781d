"""The legged robots, by name."""

from mobile_vla.locomotion.go2 import GO2

ROBOTS = {"go2": GO2}
