"""Driving a robot with a policy, safely."""

# The default limits are here so that `--help` can show them without importing numpy.
TIME_LIMIT_S, DISTANCE_LIMIT_M, REPLY_LIMIT_S = 120.0, 20.0, 0.5
