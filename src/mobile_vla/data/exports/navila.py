"""Episodes as NaVILA's annotation files."""

import json
from collections.abc import Iterable
from pathlib import Path

from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError
from mobile_vla.core.images import encode_jpeg
from mobile_vla.core.progress import say
from mobile_vla.data.labelling import merged, path_driven, rebalanced, steps_along


def write_navila(episodes: Iterable[Episode], out: Path) -> int:
    """`annotations.json`, and for each episode a folder with a frame for every step of 25 cm or 15 degrees."""
    annotations, count = [], 0
    for count, episode in enumerate(filter(_is_demonstration, episodes), 1):
        steps = list(steps_along(path_driven(episode)))
        shown = [min(start, len(episode) - 1) for start, _ in steps] + [len(episode) - 1]
        frames = [f"{count}/frame_{step}.jpg" for step in range(len(shown))]
        (out / str(count)).mkdir(parents=True)
        for frame, index in zip(frames, shown, strict=True):
            (out / frame).write_bytes(encode_jpeg(episode.images[index]))
        arrives = not episode.actions[-1].any() and episode.notes.get("ending", "arrived") == "arrived"
        # No frame follows the last answer, so unless that is the stop, it must be a single step.
        placed, whole = [(place, step) for place, (_, step) in enumerate(steps)], len(steps) - (not arrives)
        commands = [*merged(placed[:whole]), *placed[whole:]]
        for number, (place, command) in enumerate(rebalanced(commands, len(steps), arrives)):
            said = {"q": episode.instruction, "a": command.as_navila(), "frames": frames[: place + 1]}
            annotations.append({"video_id": f"{count}-{number}", **said})
    if not annotations:
        raise DataError("No episode is a demonstration with a move or a stop in it, so there is nothing to export.")
    (out / "annotations.json").write_text(json.dumps(annotations, ensure_ascii=False), encoding="utf-8")
    return count


def _is_demonstration(episode: Episode) -> bool:
    if driven := episode.policy_driven is not None and episode.policy_driven.any():
        say(f"Left out {episode.name}: a policy drove it, and annotation files cannot say so.")
    return not driven
