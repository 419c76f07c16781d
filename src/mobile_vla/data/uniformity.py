"""Episodes that are used as one set must mean the same by an action and by a step."""

from collections.abc import Mapping

from mobile_vla.core.errors import DataError
from mobile_vla.core.motion import Units

_RATE_TOLERANCE = 1.25


def check_same_units(units_by_name: Mapping[str, Units]) -> None:
    examples = {units: name for name, units in units_by_name.items()}
    if len(examples) > 1:
        raise DataError(
            f"{examples['si']} is in m/s and rad/s, but {examples['joystick']} is in joystick units. "
            "Use one kind at a time. --units only mends a wrong label, and converts nothing."
        )


def same_rate(period_s: float, usual_period_s: float) -> bool:
    return 1 / _RATE_TOLERANCE <= period_s / usual_period_s <= _RATE_TOLERANCE


def check_same_rate(name: str, period_s: float, usual_period_s: float) -> None:
    if not same_rate(period_s, usual_period_s):
        raise DataError(
            f"{name} was recorded at {1 / period_s:.3g} Hz, not {1 / usual_period_s:.3g} Hz. A window of "
            "history means something else at each rate: use one at a time, or thin the faster with --every."
        )
