"""Fitting the head's action space to the data."""

import numpy as np
from numpy.typing import NDArray

from mobile_vla.core.actions import TABLES, ActionSpace, ActionTable, ContinuousSpace
from mobile_vla.core.errors import DataError, InputError
from mobile_vla.models.config import HeadConfig

_MOST_ARCS = 0.05


def fit_action_space(config: HeadConfig, actions: NDArray[np.float32]) -> ActionSpace:
    # The shortest decimal that is the same float32, so that a recorded 1.15 comes back as 1.15.
    x, y, yaw = (float(str(largest)) for largest in np.abs(actions).max(axis=0))
    if not (x or y or yaw):
        raise DataError("Every action is zero, so there is nothing to imitate. Record the robot while it moves.")
    if config.kind == "classes":
        table = TABLES[config.table](config.speed or max(x, y) or 1.0, config.yaw_rate or yaw or 1.0)
        _check_turns(table, actions)
        return _weighted(table, config, np.bincount(table.classify(actions), minlength=len(table.classes)))
    limits = (x and (config.speed or x), y and (config.speed or y), yaw and (config.yaw_rate or yaw))
    if (np.array([x, y, yaw]) > 1.01 * np.array(limits)).any():
        raise DataError(
            f"The recordings reach {(x, y, yaw)}, beyond the head's limits of {limits}. "
            "Raise model.head.speed or model.head.yaw_rate, or set them to null."
        )
    return ContinuousSpace(limits=limits)


def _check_turns(table: ActionTable, actions: NDArray[np.float32]) -> None:
    """Mobile VLA's tables count a turn only on the spot, and would drop all the steering of a base that arcs."""
    beyond = np.abs(actions) > np.array(table.dead_band)
    arcs = beyond[:, :2].any(axis=1) & beyond[:, 2]
    if not table.turns_while_moving and arcs.mean() > _MOST_ARCS:
        raise DataError(
            f"The action table {table.name!r} does not fit: {arcs.mean():.0%} of the actions turn while they move, "
            "and no class does. Set model.head.table=steering, or use regression."
        )


def _weighted(table: ActionTable, config: HeadConfig, counts: NDArray[np.int64]) -> ActionTable:
    if config.class_weights == "table":
        return table
    if config.class_weights == "balanced":
        weights = (counts.sum() / np.count_nonzero(counts) / np.maximum(counts, 1)).tolist()
    else:
        weights = list(config.class_weights)
    if len(weights) != len(table.classes):
        raise InputError(
            f"model.head.class_weights has {len(weights)} values, and the table {table.name!r} "
            f"has {len(table.classes)} classes."
        )
    rows = (row.model_copy(update={"weight": weight}) for row, weight in zip(table.classes, weights, strict=True))
    return table.model_copy(update={"classes": tuple(rows)})
