"""Driving a robot with a policy, safely."""
