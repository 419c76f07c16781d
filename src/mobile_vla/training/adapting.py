"""Settings that fine-tune a policy on a handful of episodes, and keep some of them out to judge it by."""

from pathlib import Path

from mobile_vla.data.augmentation import Augmentation
from mobile_vla.models.checkpoint import read_manifest, read_model
from mobile_vla.models.config import GroundedConfig, ModelConfig, OpenVocabConfig, Part
from mobile_vla.training.config import Corrections, Inheritance, Schedule, TrainConfig
from mobile_vla.training.presets import recipe_of


def _frozen(model: ModelConfig, masked: bool) -> tuple[Part, ...]:
    """A few sentences would teach a reader to forget the others. And where only actions can teach the maps, a
    controller that learned too would learn the few episodes by heart, and leave the maps as they are."""
    encoder = model.encoder
    reader: tuple[Part, ...] = ("language",) if isinstance(encoder, GroundedConfig) else ()
    sees_only_maps = isinstance(encoder, OpenVocabConfig) or (
        isinstance(encoder, GroundedConfig) and not encoder.glance
    )
    return (*reader, "control") if sees_only_maps and not masked else reader


def adapting_config(checkpoint: Path, masked: bool) -> TrainConfig:
    """`masked` says whether the episodes have masks, as the simulator's do."""
    model = read_model(checkpoint)
    recipe = recipe_of(checkpoint, model)
    actions = Schedule(
        epochs=10,
        min_steps=500,
        max_steps=2000,
        batch_size=min(recipe.actions.batch_size, 48),
        learning_rate=recipe.actions.learning_rate / 3,
    )
    return TrainConfig(
        model=model,
        inherit=Inheritance(policy=str(checkpoint.resolve()), frozen=_frozen(model, masked)),
        grounding=recipe.grounding and actions.model_copy(update={"batch_size": 32}),
        actions=actions,
        corrections=Corrections(rounds=0),
        augmentation=Augmentation(copies=7, crop=0.2, mirror=False),
        search_turns=read_manifest(checkpoint).spec.search_turns,
        accumulate=recipe.accumulate,
        clip_frames=recipe.clip_frames,
        validation_share=0.1,
        test_share=0.2,
    )
