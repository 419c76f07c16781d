"""The settings of a training run."""

import math
from pathlib import Path

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from mobile_vla.core.settings import Settings
from mobile_vla.data.augmentation import Augmentation
from mobile_vla.models.config import ModelConfig, Part


class Schedule(Settings):
    """`epochs` over the frames, held between `min_steps` and `max_steps`, so it scales to the data."""

    epochs: PositiveFloat
    min_steps: PositiveInt
    max_steps: PositiveInt
    batch_size: PositiveInt
    """Frames whose labels one step learns from."""
    learning_rate: PositiveFloat

    def steps(self, frames: int) -> int:
        return min(max(math.ceil(self.epochs * frames / self.batch_size), self.min_steps), self.max_steps)


class Corrections(Settings):
    """Rounds in which the policy drives new worlds and the expert labels the states that it reaches."""

    rounds: NonNegativeInt = 2
    share: PositiveFloat = 0.35
    """Episodes in each round, as a share of those recorded."""
    time_limit_s: PositiveFloat = 18.0
    schedule: Schedule = Schedule(epochs=25, min_steps=300, max_steps=4000, batch_size=256, learning_rate=2e-3)


class Inheritance(Settings):
    """Another policy's trained weights, as far as this model has a place for them."""

    policy: str
    frozen: tuple[Part, ...] = ()
    """Parts that are taken and learn no more."""
    anew: tuple[Part, ...] = ()
    """Parts that are not taken."""


class Mix(Settings):
    """How often a planner is asked each kind of thing. Kinds for which there is no data are left out."""

    simulated: NonNegativeFloat = 1.0
    recorded: NonNegativeFloat = 0.5
    """The next command, in the simulator's episodes and in any others, such as routes from video."""
    describing: NonNegativeFloat = 0.02
    """The instruction, from a whole route's frames."""
    scene: NonNegativeFloat = 0.04
    """Where a thing is in the picture, from masks."""
    questions: NonNegativeFloat = 0.1


class Recipe(Settings):
    """What every run has."""

    accumulate: PositiveInt = 1
    """Batches in each step."""
    weight_decay: NonNegativeFloat = 0.05
    gradient_clip: PositiveFloat = 1.0
    seed: NonNegativeInt = 0


class TrainConfig(Recipe):
    model: ModelConfig = ModelConfig()
    grounding: Schedule | None = Schedule(epochs=12, min_steps=300, max_steps=9000, batch_size=32, learning_rate=3e-3)
    """A first phase that learns the maps from masks. Recordings without masks skip it, as do VLMs without maps."""
    actions: Schedule = Schedule(epochs=40, min_steps=150, max_steps=3000, batch_size=256, learning_rate=3e-3)
    stages: tuple[tuple[Part, ...], ...] = ()
    """Before everything learns together, these learn in turn, each with `control` and on the `actions` schedule."""
    mask_weight: NonNegativeFloat = 1.0
    """How much the target's mask counts beside the actions, unless the grounding phase has finished its map."""
    corrections: Corrections = Corrections()
    augmentation: Augmentation = Augmentation()
    robovlms_checkpoint: Path | None = None
    """Start from the backbone weights in this file."""
    inherit: Inheritance | None = None
    teacher: str | None = None
    """A policy whose decisions are imitated, in place of the recorded actions and the expert's."""
    mix: Mix = Mix()
    questions: tuple[Path, ...] = ()
    """Files of questions about pictures, and their answers, for a planner."""
    search_turns: PositiveFloat | None = None
    """The policy gives up after so many whole turns in which its map shows nothing. It needs maps that masks taught."""
    clip_frames: PositiveInt = 24
    """Consecutive frames are taken together, up to this many, so that their windows share features."""
    validation_share: float = Field(default=0.06, gt=0, le=0.4)
    test_share: float = Field(default=0.0, ge=0, le=0.4)

    @model_validator(mode="after")
    def _suit_the_encoder(self) -> "TrainConfig":
        if self.robovlms_checkpoint and self.model.encoder.kind != "vlm":
            raise ValueError("robovlms_checkpoint needs a Kosmos-2 preset.")
        if self.questions and not self.model.planner:
            raise ValueError("questions need a planner, such as the preset navila.")
        return self
