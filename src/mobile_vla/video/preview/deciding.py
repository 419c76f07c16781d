"""A policy's decisions on frames from a camera that does not obey them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from mobile_vla.core.camera import Camera
from mobile_vla.core.errors import InputError
from mobile_vla.core.policy import Context, Decision, Policy, Session
from mobile_vla.video.preview.sources import Shot


@dataclass(frozen=True)
class CameraOptions:
    """What the user says of the camera."""

    fov_deg: float | None = None
    height_m: float | None = None
    pitch_deg: float | None = None

    def camera_for(self, shot: Shot, needed: bool) -> Camera | None:
        """A photo may give the lens. A camera is level unless a pitch is given, and nothing else is assumed."""
        if not needed and self == CameraOptions():
            return None
        fov_deg = shot.fov_deg if self.fov_deg is None else self.fov_deg
        if fov_deg is None or self.height_m is None:
            missing = ["--fov (degrees across the picture)"] * (fov_deg is None)
            missing += ["--height (metres above the floor)"] * (self.height_m is None)
            why = "This policy measures distances in the picture, so it must know the camera"
            raise InputError(
                f"{why if needed else 'The camera is only partly described'}. Give {' and '.join(missing)}, "
                "and --pitch (degrees down) unless it was level."
            )
        return Camera(fov_deg=fov_deg, height_m=self.height_m, pitch_deg=self.pitch_deg or 0.0)


@dataclass(frozen=True)
class Preview:
    shot: Shot
    camera: Camera | None
    decision: Decision


def decide_on(policy: Policy, instruction: str, shots: Iterable[Shot], options: CameraOptions) -> Iterator[Preview]:
    """A film is one session, so that a learned policy has its history, and each photo is a session of its own.

    A policy that measures in the picture starts afresh at every frame. With no odometry it would count its own
    commands, and fuse its map from motion that never happened.
    """
    session: Session | None = None
    for shot in shots:
        camera = options.camera_for(shot, policy.spec.needs_camera)
        if session is None or shot.time_s is None or policy.spec.needs_camera:
            session = policy.start(instruction)
        yield Preview(shot, camera, session.step(shot.rgb, Context(captured_at_s=shot.time_s, camera=camera)))
