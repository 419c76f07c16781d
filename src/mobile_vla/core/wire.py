"""What the server and `load_policy(URL)` say to each other."""

import base64
from dataclasses import fields
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, PositiveFloat

from mobile_vla.core.motion import Pose, Twist
from mobile_vla.core.policy import Context, Decision

KEY_HEADER = "X-API-Key"
KEY_VARIABLE = "VLA_API_KEY"
CONTEXT_HEADER = "X-Context"

_Triple = tuple[float, float, float]


class Opened(BaseModel):
    session_id: str


class WireContext(BaseModel, allow_inf_nan=False, extra="forbid"):
    captured_at_s: float | None = None
    odometry: _Triple | None = None
    under_way: _Triple | None = None
    remaining: _Triple | None = None
    aspect: PositiveFloat | None = None
    camera_ahead_m: float = Field(default=0.0, ge=-1, le=1)

    def unpacked(self) -> Context:
        return Context(
            self.captured_at_s,
            self.odometry and Pose(*self.odometry),
            self.under_way and Twist(*self.under_way),
            self.remaining and Pose(*self.remaining),
            self.aspect,
            self.camera_ahead_m,
        )


class WireMap(BaseModel):
    rows: int
    columns: int
    values: str = Field(description="Little-endian float32, row by row, in base64.")


class WireDecision(BaseModel, allow_inf_nan=False):
    twist: _Triple = Field(description="x forward, y left, yaw counter-clockwise, in the units of /v1/spec.")
    duration: float = Field(description="Seconds for which to hold the twist.")
    done: bool
    gave_up: bool
    command: str | None
    label: str | None
    confidence: float | None
    chunk: list[_Triple] | None
    grounding: WireMap | None

    @staticmethod
    def of(decision: Decision) -> "WireDecision":
        values = {field.name: getattr(decision, field.name) for field in fields(decision)}
        if (cells := decision.grounding) is not None:
            encoded = base64.b64encode(cells.astype("<f4").tobytes()).decode()
            values["grounding"] = WireMap(rows=cells.shape[0], columns=cells.shape[1], values=encoded)
        return WireDecision(**values)

    def unpacked(self) -> Decision:
        values: dict[str, Any] = dict(
            self, twist=Twist(*self.twist), chunk=self.chunk and tuple(Twist(*each) for each in self.chunk)
        )
        if cells := self.grounding:
            values["grounding"] = np.frombuffer(base64.b64decode(cells.values), "<f4").reshape(
                cells.rows, cells.columns
            )
        return Decision(**values)
