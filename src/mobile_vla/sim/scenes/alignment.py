"""Brings someone's mesh into the simulator's frame: metres, z up, and a level floor at 0."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from mobile_vla.core.errors import InputError
from mobile_vla.sim.scenes.grids import Floats, Grid
from mobile_vla.sim.scenes.triangles import Triangles, normals_of

Unit = Literal["m", "cm", "mm", "in", "ft"]
Up = Literal["z", "y", "x", "-z", "-y", "-x"]

METRES: dict[Unit, float] = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
_TURNS: dict[Up, list[list[int]]] = {
    "z": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "x": [[0, 1, 0], [0, 0, 1], [1, 0, 0]],
    "-z": [[1, 0, 0], [0, -1, 0], [0, 0, -1]],
    "-y": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
    "-x": [[0, 1, 0], [0, 0, -1], [-1, 0, 0]],
}
_GUESSED_UNITS: tuple[Unit, ...] = ("m", "cm", "mm")
_GUESSED_UPS: tuple[Up, ...] = ("z", "y")
_USUAL_SIZE_M = 6.0
_LEAST_FLOOR_M2 = 2.0
_CONVENTION = 1.5
"""Another axis comes first only if its floor is so many times as large as that of the format's own."""
_SAMPLES = 40_000
_LAYER_M = 0.08
_THICKEST_RUG_M = 0.03
_RELIEF_CELL_M = 0.25
_ROUGHNESS_M, _SMOOTHED_M = 0.06, 0.015
"""Bumps of a scanned floor up to the first height are pressed down to the second, so that they are no obstacles."""


@dataclass(frozen=True, eq=False)
class Alignment:
    unit: Unit = "m"
    up: Up = "z"
    floor_m: float = 0.0
    relief: tuple[Grid, NDArray[np.float32]] | None = None
    """The height of an uneven floor above `floor_m`."""

    @property
    def changes(self) -> list[str]:
        """In words."""
        changes = {
            f"its unit is {self.unit}": self.unit != "m",
            f"{self.up} is up": self.up != "z",
            f"its floor is at {self.floor_m:.2f} m": self.floor_m != 0,
            "its floor is uneven, and is levelled": self.relief is not None,
        }
        return [change for change, made in changes.items() if made]

    def apply(self, points: NDArray[np.floating]) -> Floats:
        """(..., 3) from the file's frame."""
        moved = METRES[self.unit] * np.asarray(points, float) @ np.transpose(_TURNS[self.up]) - (0, 0, self.floor_m)
        if self.relief:
            grid, relief = self.relief
            heights = moved[..., 2] - grid.interpolated(relief, moved[..., 0], moved[..., 1])
            moved[..., 2] = np.where(np.abs(heights) < _ROUGHNESS_M, heights.clip(-_SMOOTHED_M, _SMOOTHED_M), heights)
        return np.asarray(moved)


def likely_alignments(
    triangles: Triangles, name: object, unit: Unit | None, up: Up | None, usual_up: Up | None
) -> list[Alignment]:
    """The likeliest first. It guesses what is not given, and `usual_up` is the file format's convention."""
    unit = unit or _likeliest_unit(triangles)
    floors = {each: _floor_of(Alignment(unit, each).apply(triangles)) for each in ([up] if up else _GUESSED_UPS)}
    ups = sorted(floors, key=lambda each: -floors[each][1] * (_CONVENTION if each == usual_up else 1))
    if floors[ups[0]][1] < _LEAST_FLOOR_M2:
        size = " by ".join(f"{side:.3g}" for side in np.ptp(triangles, axis=(0, 1)))
        raise InputError(
            f"{name} has no level floor of {_LEAST_FLOOR_M2:g} square metres or more. It measures {size}, taken as "
            f"{unit} with {ups[0]} up. If that is wrong, give `unit` and `up` in the file that names its objects."
        )
    least = max(_LEAST_FLOOR_M2, floors[ups[0]][1] / 3)
    return [_levelled(unit, each, floors[each][0]) for each in ups if floors[each][1] >= least]


def _levelled(unit: Unit, up: Up, points: Floats) -> Alignment:
    """`points` lie on the floor."""
    millimetres, counts = np.unique(points[:, 2].round(3), return_counts=True)
    if counts.max() >= 0.3 * len(points):
        # A modelled floor is exactly flat. It may lie on a slab, or under a rug.
        levels = millimetres[counts >= counts.max() / 3]
        return Alignment(unit, up, 0.0 if 0 in levels and levels.max() < _THICKEST_RUG_M else float(levels.max()))
    level = float(np.median(points[:, 2]))
    return Alignment(unit, up, level, _relief(points - (0, 0, level)))


def _likeliest_unit(triangles: Triangles) -> Unit:
    size = np.log(np.maximum(np.ptp(triangles, axis=(0, 1)), 1e-3 * np.ptp(triangles))).mean()
    return min(_GUESSED_UNITS, key=lambda unit: abs(size + np.log(METRES[unit] / _USUAL_SIZE_M)))


def _floor_of(triangles: Floats) -> tuple[Floats, float]:
    """Points spread evenly over the lowest large, level surface, and its area."""
    normals = normals_of(triangles.astype(np.float32))
    areas = np.linalg.norm(normals, axis=1).astype(float)
    level, upward = np.abs(normals[:, 2]) > 0.7 * areas, normals[:, 2] > 0.7 * areas
    # The underside of a slab is no floor, unless the file's faces are all inside out.
    facing = upward if areas[upward].sum() > 0.2 * areas[level].sum() else level
    total = float(areas[facing].sum())
    if not total:
        return np.empty((0, 3)), 0.0
    rng = np.random.default_rng(0)
    chosen = triangles[rng.choice(np.flatnonzero(facing), _SAMPLES, p=areas[facing] / total)]
    points = np.einsum("nc,ncd->nd", rng.dirichlet(np.ones(3), _SAMPLES), chosen)
    heights = np.sort(points[:, 2])
    in_layer = np.searchsorted(heights, heights + _LAYER_M) - np.arange(_SAMPLES)
    lowest = heights[np.argmax(in_layer >= 0.4 * in_layer.max())]
    near = np.abs(points[:, 2] - lowest - _LAYER_M / 2) <= _LAYER_M
    # A scan may slope, so the layer follows a plane that is fitted to it.
    terms = np.c_[points[:, :2] - points[near, :2].mean(axis=0), np.ones(_SAMPLES)]
    for _ in range(5):
        near = np.abs(terms @ np.linalg.lstsq(terms[near], points[near, 2], rcond=None)[0] - points[:, 2]) <= _LAYER_M
    return points[near], total * float(near.mean())


def _relief(points: Floats) -> tuple[Grid, NDArray[np.float32]]:
    grid = Grid.over(points[:, :2].min(axis=0) - 0.5, points[:, :2].max(axis=0) + 0.5, _RELIEF_CELL_M)
    cells = tuple(((points[:, :2] - grid.origin) / grid.cell_m).astype(int).T)
    sums, counts = np.zeros(grid.shape), np.zeros(grid.shape)
    np.add.at(sums, cells, points[:, 2])
    np.add.at(counts, cells, 1)
    nearest = tuple(ndimage.distance_transform_edt(counts == 0, return_distances=False, return_indices=True))
    return grid, ndimage.gaussian_filter(sums[nearest] / counts[nearest], 0.7).astype(np.float32)
