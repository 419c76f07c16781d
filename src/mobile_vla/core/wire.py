"""What the server and `load_policy(URL)` say to each other."""

import base64
import zlib
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt

from mobile_vla.core.body import Body
from mobile_vla.core.camera import Camera
from mobile_vla.core.depth_images import decode_png, encode_png, to_metres, to_millimetres
from mobile_vla.core.errors import InputError
from mobile_vla.core.images import Image
from mobile_vla.core.map_view import Candidate, MapView
from mobile_vla.core.motion import Pose, Twist
from mobile_vla.core.policy import Context, Decision
from mobile_vla.core.sensors import MAX_SCAN_POINTS, checked_context

KEY_HEADER = "X-API-Key"
KEY_VARIABLE = "VLA_API_KEY"
CONTEXT_HEADER = "X-Context"

_Pair = tuple[float, float]
_Triple = tuple[float, float, float]


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def from_base64(text: str, what: str) -> bytes:
    """It may be a data URL, and may have line breaks."""
    try:
        return base64.b64decode("".join(text.rpartition("base64,")[2].split()), validate=True)
    except ValueError as error:
        raise InputError(f"{what} is not base64: {error}.") from error


class Opened(BaseModel):
    session_id: str


class WireArray(BaseModel):
    rows: PositiveInt
    columns: PositiveInt
    values: str = Field(description="Little-endian float32, row by row, in base64.")

    @staticmethod
    def of(array: NDArray[np.floating]) -> "WireArray":
        return WireArray(rows=array.shape[0], columns=array.shape[1], values=to_base64(array.astype("<f4").tobytes()))

    def unpacked(self) -> NDArray[np.float32]:
        data = from_base64(self.values, "An array's `values`")
        if len(data) != 4 * self.rows * self.columns:
            raise InputError(
                f"An array of {self.rows} rows and {self.columns} columns has {len(data):,} bytes. "
                "Send 4 bytes, a float32, for each value."
            )
        return np.frombuffer(data, "<f4").reshape(self.rows, self.columns)


class WireContext(BaseModel, allow_inf_nan=False, extra="forbid"):
    captured_at_s: float | None = None
    odometry: _Triple | None = None
    under_way: _Triple | None = None
    remaining: _Triple | None = None
    aspect: PositiveFloat | None = None
    camera_ahead_m: float = Field(default=0.0, ge=-1, le=1)
    camera: Camera | None = None
    scan: list[_Pair] | None = Field(
        default=None, max_length=MAX_SCAN_POINTS, description="Points, in metres ahead and to the left."
    )
    depth: WireArray | str | None = Field(
        default=None, description="An array of metres, or a 16-bit PNG of millimetres in base64."
    )
    body: Body | None = None
    real_time: bool = False

    @staticmethod
    def of(context: Context, rgb: Image) -> "WireContext":
        """`rgb` is the frame before it is resized."""
        context = checked_context(context, rgb)
        values = {field.name: getattr(context, field.name) for field in fields(context)}
        values["aspect"] = context.aspect_of(rgb)
        if context.scan is not None:
            values["scan"] = context.scan.tolist()
        if context.depth is not None:
            # A real camera's depth is whole millimetres, which a PNG holds exactly in far fewer bytes.
            millimetres = to_millimetres(context.depth)
            exact = np.array_equal(to_metres(millimetres), context.depth)
            values["depth"] = to_base64(encode_png(millimetres)) if exact else WireArray.of(context.depth)
        return WireContext(**values)

    def unpacked(self, rgb: Image) -> Context:
        context = Context(
            captured_at_s=self.captured_at_s,
            odometry=self.odometry and Pose(*self.odometry),
            under_way=self.under_way and Twist(*self.under_way),
            remaining=self.remaining and Pose(*self.remaining),
            aspect=self.aspect,
            camera_ahead_m=self.camera_ahead_m,
            camera=self.camera,
            scan=None if self.scan is None else np.array(self.scan),
            body=self.body,
            real_time=self.real_time,
        )
        if isinstance(self.depth, str):
            context = replace(context, depth=to_metres(decode_png(from_base64(self.depth, "The depth image"))))
        elif self.depth:
            context = replace(context, depth=self.depth.unpacked())
        return checked_context(context, rgb)


class WireStep(BaseModel, extra="forbid"):
    """The body of a step whose context is too large for a header."""

    image: str = Field(description="A JPEG or PNG, in base64.")
    context: WireContext = WireContext()


class WireMap(BaseModel, allow_inf_nan=False):
    shape: tuple[int, int] = Field(description="Cells along x, and along y.")
    cells: str = Field(description="A byte each: 0 unknown, 1 free, 2 obstacle. y runs fastest. zlib, then base64.")
    origin: _Pair
    cell_m: float
    pose: _Triple
    path: list[_Pair]
    candidates: list[Candidate]

    @staticmethod
    def of(view: MapView) -> "WireMap":
        values = {field.name: getattr(view, field.name) for field in fields(view)}
        values["cells"] = to_base64(zlib.compress(view.cells.astype(np.uint8).tobytes(), 1))
        values["candidates"] = [
            Candidate(float(each.x), float(each.y), float(each.probability), each.state) for each in view.candidates
        ]
        return WireMap(shape=view.cells.shape, **values)

    def unpacked(self) -> MapView:
        cells = np.frombuffer(zlib.decompress(base64.b64decode(self.cells)), np.uint8).reshape(self.shape)
        return MapView(cells, self.origin, self.cell_m, Pose(*self.pose), tuple(self.path), tuple(self.candidates))


class WireDecision(BaseModel, allow_inf_nan=False):
    twist: _Triple = Field(description="x forward, y left, yaw counter-clockwise, in the units of /v1/spec.")
    duration: float = Field(description="Seconds for which to hold the twist.")
    done: bool
    gave_up: bool
    command: str | None
    label: str | None
    confidence: float | None
    chunk: list[_Triple] | None
    grounding: WireArray | None
    floor: WireArray | None = None
    map: WireMap | None = None

    @staticmethod
    def of(decision: Decision) -> "WireDecision":
        values = {field.name: getattr(decision, field.name) for field in fields(decision)}
        values |= {name: WireArray.of(values[name]) for name in ("grounding", "floor") if values[name] is not None}
        values["map"] = decision.map and WireMap.of(decision.map)
        return WireDecision(**values)

    def unpacked(self) -> Decision:
        values: dict[str, Any] = dict(
            self, twist=Twist(*self.twist), chunk=self.chunk and tuple(Twist(*each) for each in self.chunk)
        )
        values |= {name: values[name].unpacked() for name in ("grounding", "floor", "map") if values[name]}
        return Decision(**values)
