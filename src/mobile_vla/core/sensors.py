"""Checks of a depth image and a scan, cheap enough for every step."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mobile_vla.core.body import Body
from mobile_vla.core.camera import Camera
from mobile_vla.core.errors import InputError
from mobile_vla.core.images import MAX_PIXELS, Image
from mobile_vla.core.motion import Pose
from mobile_vla.core.policy import Context

MAX_SCAN_POINTS = 100_000
_MOST_METRES = 100.0
"""Indoors, a median reading beyond this is not in metres. No depth camera measures nearer than 100 mm."""
_FEWEST_METRES = 0.02
"""A median below this was divided by 1000 once too often."""
_SATURATED = 65535
"""What some 16-bit cameras give for no reading."""
_ASPECT_TOLERANCE = 0.02
_SAMPLES = 4096


def checked_context(context: Context, rgb: Image) -> Context:
    """With its scan and its depth image checked, and in metres. `rgb` may have been resized, if `aspect` says so."""
    for name, kind in {"odometry": Pose, "camera": Camera, "body": Body}.items():
        if not isinstance(value := getattr(context, name), kind | None):
            raise InputError(
                f"The context's {name} must be a mobile_vla.{kind.__name__}, and is a {type(value).__name__}."
            )
    shape = (rgb.shape[0], rgb.shape[0] * context.aspect_of(rgb))
    return replace(
        context,
        scan=None if context.scan is None else checked_scan(context.scan),
        depth=None if context.depth is None else checked_depth(context.depth, shape),
    )


def checked_depth(depth: ArrayLike, rgb_shape: tuple[float, ...]) -> NDArray[np.float32]:
    """A new (height, width) array of metres, in which 0 is unknown.

    `depth` may have any resolution, if it has the aspect of the frame. Integers are millimetres, as depth cameras give
    them. Floats are metres, or millimetres if their median is beyond any room. NaN, infinite and negative values are
    unknown.
    """
    values = _numbers(depth, "The depth image")
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    if values.ndim != 2 or not 0 < values.size <= MAX_PIXELS:
        raise InputError(
            f"The depth image has the shape {values.shape}. Give one distance for each pixel, as (height, width)."
        )
    _check_aspect(values.shape, rgb_shape)
    if values.dtype.itemsize == 1:
        raise InputError(
            f"The depth image is {values.dtype}, which is a picture of depth and not distances. "
            "Give floats in metres, or 16-bit integers in millimetres."
        )
    with np.errstate(over="ignore"):
        metres = values.astype(np.float32)
    negative = (metres < 0) & np.isfinite(metres)
    # A single negative value, such as -1, may stand for unknown.
    if negative.mean() > 0.5 and not (metres > 0).any() and np.ptp(metres[negative]) > 0:
        raise InputError("The depth image is negative. Give distances ahead of the camera, which are positive.")
    metres[~((metres > 0) & (metres < _SATURATED))] = 0
    median = _median_of_known(metres)
    if median is None:
        return metres
    in_millimetres = values.dtype.kind != "f" or median > _MOST_METRES
    if in_millimetres:
        metres /= 1000
        median /= 1000
    if median < _FEWEST_METRES:
        raise InputError(
            f"The depth image's median is {median:.3g} m{', with its integers read as millimetres' * in_millimetres}, "
            "which no camera measures. Give floats in metres, or integers in millimetres."
        )
    return metres


def checked_scan(scan: ArrayLike) -> NDArray[np.float32]:
    """(N, 2) in metres ahead and to the left, without the points that are NaN, infinite or at the origin."""
    values = _numbers(scan, "The scan")
    if not values.size:
        return np.zeros((0, 2), np.float32)
    if values.ndim != 2 or values.shape[1] != 2:
        raise InputError(
            f"The scan has the shape {values.shape}, and must be (N, 2): metres ahead and to the left. "
            "From ranges, make it with np.stack([ranges * np.cos(bearings), ranges * np.sin(bearings)], axis=1)."
        )
    if len(values) > MAX_SCAN_POINTS:
        raise InputError(f"The scan has {len(values):,} points, and the limit is {MAX_SCAN_POINTS:,}. Thin it out.")
    with np.errstate(over="ignore"):
        points = values.astype(np.float32)
        ranges = np.hypot(points[:, 0], points[:, 1])
    ranges[~np.isfinite(ranges)] = 0
    median = _median_of_known(ranges)
    if median is not None and median > _MOST_METRES:
        raise InputError(f"The scan's median range is {median:.0f}, which is not in metres. Convert it to metres.")
    return points[ranges > 0]


def _numbers(values: ArrayLike, what: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except (ValueError, TypeError) as error:
        raise InputError(f"{what} must be an array of numbers, with rows of one length.") from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"{what} must be an array of numbers, and is a {type(values).__name__} of {array.dtype}.")
    return array


def _check_aspect(shape: tuple[int, ...], rgb_shape: tuple[float, ...]) -> None:
    """A small image may be a pixel off, from rounding."""
    rows, columns = shape
    height, width = rgb_shape[:2]
    expected_rows = columns * height / width
    if abs(rows - expected_rows) > max(_ASPECT_TOLERANCE * expected_rows, 0.5 + 0.5 * height / width):
        raise InputError(
            f"The depth image is {columns}x{rows} and the frame is {width:.0f}x{height:.0f}, so they do not show the "
            "same view. Give depth that is aligned with the colour camera, as (height, width)."
        )


def _median_of_known(values: NDArray[np.float32]) -> float | None:
    known = values[values > 0]
    return float(np.median(known[:: max(len(known) // _SAMPLES, 1)])) if len(known) else None
