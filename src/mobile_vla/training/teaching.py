"""Distillation: a teacher is shown the recordings, and its decisions become their labels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mobile_vla.core.episode import Episode, Lesson
from mobile_vla.core.errors import InputError
from mobile_vla.core.images import Image, squash
from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.policy import Decision, Policy, PolicySpec
from mobile_vla.core.progress import progress
from mobile_vla.data.episode_file import write_episode
from mobile_vla.data.reading import Recordings
from mobile_vla.data.splits import DIGEST_NOTE, frames_digest
from mobile_vla.data.uniformity import check_same_rate, check_same_units
from mobile_vla.loading import load_policy
from mobile_vla.models.config import ModelConfig
from mobile_vla.models.routes.wayfinder import WayfinderPolicy
from mobile_vla.runtime.stepping import StagedPolicy


def load_teacher(name: str, student: ModelConfig, device: str) -> Policy:
    teacher = load_policy(name, device)
    if isinstance(teacher, WayfinderPolicy):
        raise InputError(
            f"{name} decides by its own earlier moves, so it cannot label another's. Give another teacher."
        )
    if teacher.spec.commands and student.planner:
        raise InputError(f"{name} cannot teach a planner: labels keep only a command's twist. Use `mobile-vla train`.")
    return teacher


def check_teachable(episode: Episode, teacher: PolicySpec) -> None:
    check_same_units({"the teacher": teacher.units, episode.name: episode.units})
    if not teacher.commands:
        check_same_rate(episode.name, episode.period_s, teacher.control_period_s)


def relabelled(episode: Episode, teacher: Policy) -> Episode:
    """Under each instruction that applies to its frames. Whoever drove them, a teacher's answer is one to imitate."""
    check_teachable(episode, teacher.spec)
    lessons = episode.teaching()
    by_frame = _decisions(teacher, [lesson.instruction for lesson in lessons], episode.images)
    taught: list[Lesson] = [
        replace(
            lesson,
            actions=np.array([decision.twist for decision in decisions], np.float32),
            arrived=np.array([decision.done for decision in decisions]),
            valid=np.array([not decision.gave_up for decision in decisions])
            & (lesson.valid if episode.lessons else True),
        )
        for lesson, decisions in zip(lessons, zip(*by_frame, strict=True), strict=True)
    ]
    return replace(episode, lessons=tuple(taught), notes={**episode.notes, DIGEST_NOTE: frames_digest(episode)})


def _decisions(teacher: Policy, instructions: Sequence[str], images: Sequence[Image]) -> list[list[Decision]]:
    """For each frame, one under each instruction. A policy on this machine looks at the frame once for them all."""
    if isinstance(teacher, StagedPolicy):
        staged = [teacher.start(instruction) for instruction in instructions]
        frames = (teacher.see(squash(image, teacher.spec.image_size)) for image in images)
        return [[session.step_from(seen) for session in staged] for seen in frames]
    sessions = [teacher.start(instruction) for instruction in instructions]
    return [[session.step(image) for session in sessions] for image in images]


def taught_by(teacher: Policy, source: Iterable[Episode], folder: Path) -> Recordings:
    """Writes into `folder` whichever relabelled episodes it lacks."""

    def teach(job: tuple[int, Episode]) -> Path:
        number, episode = job
        path = folder / f"{number:06d}_{frames_digest(episode)}.h5"
        if not path.exists():
            write_episode(relabelled(episode, teacher), path)
        return path

    paths = progress(parallel_map(teach, enumerate(source)), "Asking the teacher", getattr(source, "expected", None))
    return Recordings(list(paths))
