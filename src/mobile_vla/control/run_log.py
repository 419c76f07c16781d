"""Runs and demonstrations, kept as episodes."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mobile_vla.control.loop import ControlLoop, RunEnd, Step
from mobile_vla.core.depth_images import PngDepths, encode_png, to_millimetres
from mobile_vla.core.episode import ODOMETRY_NOTE, Episode
from mobile_vla.core.files import next_unused
from mobile_vla.core.images import Image, JpegFrames, encode_jpeg
from mobile_vla.core.motion import Twist
from mobile_vla.core.policy import Context
from mobile_vla.data.episode_file import write_episode

DRY_RUN_NOTE = "dry_run"


@dataclass
class _Frame:
    jpeg: bytes
    depth_png: bytes
    context: Context
    """Without its depth image."""
    twist: Twist
    command: str | None


class RunLog:
    def __init__(self, instruction: str, period_s: float, by_policy: bool) -> None:
        self._instruction, self.period_s, self._by_policy = instruction, period_s, by_policy
        self._started = datetime.now()
        self._frames: list[_Frame] = []

    def __len__(self) -> int:
        return len(self._frames)

    def add(self, rgb: Image, context: Context, twist: Twist, command: str | None = None) -> None:
        """`context` is as the control loop makes it: with a capture time, and with depth in metres."""
        depth_png = b"" if context.depth is None else encode_png(to_millimetres(context.depth))
        self._frames.append(_Frame(encode_jpeg(rgb), depth_png, replace(context, depth=None), twist, command))

    def revise(self, twist: Twist) -> None:
        """The last frame's action."""
        self._frames[-1].twist = twist

    def drop_final_stops(self) -> None:
        while self._frames and not any(self._frames[-1].twist):
            self._frames.pop()

    def save(self, folder: Path, **notes: str) -> Path | None:
        """Under a new name, which is when it began. A log with no frames is no file."""
        if not self._frames:
            return None
        path = next_unused(folder / f"{self._started:%Y%m%d-%H%M%S}.h5")
        write_episode(self._episode(path.stem, notes), path)
        return path

    def _episode(self, name: str, notes: dict[str, str]) -> Episode:
        frames = self._frames
        contexts = [frame.context for frame in frames]
        times = np.array([each.captured_at_s for each in contexts], float)
        path = [[round(float(value), 3) for value in each.odometry] for each in contexts if each.odometry]
        commands = [(index, frame.command) for index, frame in enumerate(frames) if frame.command is not None]
        scans, depth_pngs = [each.scan for each in contexts], [frame.depth_png for frame in frames]
        return Episode(
            name=name,
            images=JpegFrames([frame.jpeg for frame in frames]),
            actions=np.array([frame.twist for frame in frames], np.float32),
            instruction=self._instruction,
            units="si",
            period_s=self.period_s,
            timestamps=times - times[0],
            policy_driven=np.ones(len(frames), bool) if self._by_policy else None,
            notes=notes | {ODOMETRY_NOTE: json.dumps(path)} | ({"commands": json.dumps(commands)} if commands else {}),
            odometry=_rows([each.odometry for each in contexts]),
            under_way=_rows([each.under_way for each in contexts]),
            remaining=_rows([each.remaining for each in contexts]),
            camera=contexts[0].camera,
            camera_ahead_m=contexts[0].camera_ahead_m,
            body=contexts[0].body,
            scans=scans if any(scan is not None for scan in scans) else None,
            depth=PngDepths(depth_pngs) if any(depth_pngs) else None,
        )


def _rows(triples: Sequence[tuple[float, float, float] | None]) -> NDArray[np.float64] | None:
    """(T, 3), with NaN for a frame that has none. None if no frame has one."""
    return np.array([each or (np.nan,) * 3 for each in triples], float) if any(triples) else None


def run_logged(
    loop: ControlLoop,
    instruction: str,
    folder: Path,
    on_step: Callable[[Step], None] = lambda step: None,
    cancelled: Callable[[], bool] = lambda: False,
    dry_run: bool = False,
) -> tuple[RunEnd, Path | None]:
    """`ControlLoop.run`, saved in `folder` however it ends."""
    folder.mkdir(parents=True, exist_ok=True)
    log, end = RunLog(instruction, loop.policy.spec.control_period_s, by_policy=True), RunEnd("interrupted", "")

    def keep(step: Step) -> None:
        log.add(step.observation.rgb, step.context, step.twist, step.decision.command)
        on_step(step)

    try:
        end = loop.run(instruction, keep, cancelled)
    finally:
        path = log.save(folder, ending=end.ending, **({DRY_RUN_NOTE: "true"} if dry_run else {}))
    return end, path
