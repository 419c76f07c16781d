"""Runs and demonstrations, kept as episodes."""

import json
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import numpy as np

from mobile_vla.control.loop import ControlLoop, RunEnd, Step
from mobile_vla.core.episode import Episode
from mobile_vla.core.files import next_unused
from mobile_vla.core.images import JpegFrames, encode_jpeg
from mobile_vla.core.motion import Twist
from mobile_vla.core.robot import Observation
from mobile_vla.data.episode_file import write_episode

DRY_RUN_NOTE = "dry_run"


class RunLog:
    def __init__(self, instruction: str, period_s: float, by_policy: bool) -> None:
        self._instruction, self.period_s, self._by_policy = instruction, period_s, by_policy
        self._started = datetime.now()
        self._jpegs: list[bytes] = []
        self._twists: list[Twist] = []
        self._times: list[float] = []
        self._path: list[list[float]] = []
        self._commands: list[tuple[int, str]] = []

    def __len__(self) -> int:
        return len(self._jpegs)

    def add(self, observation: Observation, twist: Twist, command: str | None = None) -> None:
        if command is not None:
            self._commands.append((len(self), command))
        self._jpegs.append(encode_jpeg(observation.rgb))
        self._twists.append(twist)
        self._times.append(observation.captured_at_s)
        if observation.odometry:
            self._path.append([round(value, 3) for value in observation.odometry])

    def revise(self, twist: Twist) -> None:
        """The last frame's action."""
        self._twists[-1] = twist

    def drop_final_stops(self) -> None:
        while self._twists and not any(self._twists[-1]):
            del self._jpegs[-1], self._twists[-1], self._times[-1]

    def save(self, folder: Path, **notes: str) -> Path | None:
        """Under a new name, which is when it began. A log with no frames is no file."""
        frames = len(self._times)  # An interruption may have come in the middle of `add`.
        if not frames:
            return None
        path = next_unused(folder / f"{self._started:%Y%m%d-%H%M%S}.h5")
        episode = Episode(
            name=path.stem,
            images=JpegFrames(self._jpegs[:frames]),
            actions=np.array(self._twists[:frames], np.float32),
            instruction=self._instruction,
            units="si",
            period_s=self.period_s,
            timestamps=np.array(self._times) - self._times[0],
            policy_driven=np.ones(frames, bool) if self._by_policy else None,
            notes=notes
            | {"odometry": json.dumps(self._path)}
            | ({"commands": json.dumps(self._commands)} if self._commands else {}),
        )
        write_episode(episode, path)
        return path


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
        log.add(step.observation, step.twist, step.decision.command)
        on_step(step)

    try:
        end = loop.run(instruction, keep, cancelled)
    finally:
        path = log.save(folder, ending=end.ending, **({DRY_RUN_NOTE: "true"} if dry_run else {}))
    return end, path
