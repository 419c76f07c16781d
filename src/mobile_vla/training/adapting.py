"""Settings that fine-tune a policy on a handful of episodes, and keep some of them out to judge it by."""

from pathlib import Path

from mobile_vla.data.augmentation import Augmentation
from mobile_vla.models.checkpoint import read_manifest, read_model
from mobile_vla.models.config import GroundedConfig, Part
from mobile_vla.training.config import Corrections, Inheritance, Schedule, TrainConfig
from mobile_vla.training.presets import recipe_of


def adapting_config(checkpoint: Path) -> TrainConfig:
    """A few sentences would only teach it to forget the others, so a reader of its own stays as it is."""
    model = read_model(checkpoint)
    recipe = recipe_of(checkpoint, model)
    frozen: tuple[Part, ...] = ("language",) if isinstance(model.encoder, GroundedConfig) else ()
    actions = Schedule(
        epochs=10,
        min_steps=100,
        max_steps=2000,
        batch_size=min(recipe.actions.batch_size, 48),
        learning_rate=recipe.actions.learning_rate / 10,
    )
    return TrainConfig(
        model=model,
        inherit=Inheritance(policy=str(checkpoint.resolve()), frozen=frozen),
        grounding=recipe.grounding and actions.model_copy(update={"batch_size": 32}),
        actions=actions,
        corrections=Corrections(rounds=0),
        augmentation=Augmentation(copies=3, mirror=False),
        search_turns=read_manifest(checkpoint).spec.search_turns,
        accumulate=recipe.accumulate,
        clip_frames=recipe.clip_frames,
        validation_share=0.1,
        test_share=0.2,
    )
