"""A training run on disk: its settings, its split, its best checkpoints, and the state to resume from."""

import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from mobile_vla.core.episode import Episode
from mobile_vla.core.files import require_unused, staged
from mobile_vla.core.manifests import RUN_CHECKPOINTS
from mobile_vla.core.plans import keep_plan
from mobile_vla.core.policy import PolicySpec
from mobile_vla.core.settings import Settings, read_mapping
from mobile_vla.data.episode_file import write_episode
from mobile_vla.data.options import ReadOptions
from mobile_vla.data.runs import READING_FILE, SAMPLES, SPLIT_FILE
from mobile_vla.data.splits import Split
from mobile_vla.evaluation.sensitivity import Sensitivity
from mobile_vla.models.checkpoint import Standing, ranked_checkpoints, save_checkpoint
from mobile_vla.models.trainable import Trainable
from mobile_vla.training.config import Recipe, TrainConfig

_CHECKPOINTS_KEPT = 3
_SAMPLE_FRAMES = 40


@dataclass(frozen=True)
class Progress:
    phase: int = 0
    step: int = 0
    """Steps done in this phase."""
    optimiser: dict[str, Any] | None = None


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.curves, self.cache, self.backbone = path / "curves", path / "cache", path / "backbone"
        self.taught = path / "taught"
        self._config, self._state = path / "config.json", path / "resume.pt"

    def corrections(self, round_number: int) -> Path:
        return self.path / "corrections" / f"round-{round_number}"

    def check_usable(self, resume: bool) -> None:
        if not (resume and self._config.exists()):
            require_unused(self.path, "Choose another folder, or add --resume to continue the run in it.")

    def read_config(self) -> TrainConfig:
        return TrainConfig.parse(read_mapping(self._config), self._config)

    def claim(self, config: Recipe, reading: ReadOptions | None = None, split: Split | None = None) -> None:
        """Records what the run is, or checks that a run being resumed is still that."""
        facts: list[tuple[Path, Settings, str]] = [(self._config, config, "settings")]
        if split:
            facts.append((self.path / SPLIT_FILE, split, "episodes"))
        if reading:
            facts.append((self.path / READING_FILE, reading, "reading options"))
        for path, settings, what in facts:
            keep_plan(path, settings.model_dump_json(indent=1) + "\n", f"started with other {what}")

    def save_sensitivity(self, sensitivity: Sensitivity) -> None:
        with staged(self.path / "sensitivity.json") as partial:
            partial.write_text(json.dumps(asdict(sensitivity), indent=1) + "\n", encoding="utf-8")

    def save_sample(self, number: int, episode: Episode, start: int, stop: int) -> None:
        """The last of some held-out frames, on which `export` can check itself without the recordings."""
        kept = slice(max(start, stop - _SAMPLE_FRAMES), stop)
        images, actions = episode.images[kept], episode.actions[kept]
        sample = Episode(episode.name, images, actions, episode.instruction, episode.units, episode.period_s)
        if not (path := self.path / SAMPLES / f"{number}.h5").exists():
            write_episode(sample, path)

    def save_progress(self, network: Trainable, progress: Progress) -> None:
        with staged(self._state) as partial:
            torch.save({"weights": network.trained_weights(), **vars(progress)}, partial)

    def load_progress(self, network: Trainable) -> Progress:
        if not self._state.exists():
            return Progress()
        state = torch.load(self._state, map_location="cpu", weights_only=True)
        network.load_trained_weights(state.pop("weights"))
        return Progress(**state)

    def offer_checkpoint(self, network: Trainable, spec: PolicySpec, standing: Standing) -> None:
        """Saves it, then keeps only the best three."""
        folder = self.path / RUN_CHECKPOINTS / f"step-{standing.step:06d}"
        if not folder.exists():
            save_checkpoint(network, spec, standing, folder)
        for loser in ranked_checkpoints(self.path)[_CHECKPOINTS_KEPT:]:
            # Renamed first, so that an interruption cannot leave half a checkpoint under a checkpoint's name.
            shutil.rmtree(loser.rename(loser.with_name(f".{loser.name}.removed")))
