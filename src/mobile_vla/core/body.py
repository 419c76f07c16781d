"""The room that a robot takes up."""

from pydantic import Field

from mobile_vla.core.camera import Checked


class Body(Checked):
    """Seen from above it is a disc, or with `half_width_m` a capsule that lies along the way ahead."""

    radius_m: float = Field(default=0.18, gt=0, le=2)
    """Of the circle that it sweeps when it turns on the spot."""
    half_width_m: float | None = Field(default=None, gt=0, le=2)
    height_m: float = Field(default=0.6, gt=0, le=2.5)
    """It fits under anything higher."""

    @property
    def side_m(self) -> float:
        """From its centre line to its side."""
        return min(self.half_width_m or self.radius_m, self.radius_m)
