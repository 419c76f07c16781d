"""Named recipes."""

from collections.abc import Sequence
from pathlib import Path

from mobile_vla.core.settings import load_settings
from mobile_vla.data.runs import run_of
from mobile_vla.models.config import (
    GroundedConfig,
    HeadConfig,
    ImageTowerConfig,
    LoraConfig,
    MemoryConfig,
    ModelConfig,
    OpenVocabConfig,
    PlannerConfig,
    Pretrained,
    VlmConfig,
)
from mobile_vla.models.hub import family_of
from mobile_vla.training.config import Corrections, Inheritance, Schedule, TrainConfig
from mobile_vla.training.run_folder import RunFolder


def _kosmos2(head: HeadConfig, window: int, chunk: int) -> TrainConfig:
    """Mobile VLA's recipe: one window a batch, eight batches a step."""
    return TrainConfig(
        model=ModelConfig(
            encoder=VlmConfig(gradient_checkpointing=True),
            memory=MemoryConfig(hidden_size=1024, layers=4),
            head=head,
            window=window,
            chunk=chunk,
        ),
        grounding=None,
        actions=Schedule(epochs=10, min_steps=1, max_steps=10**6, batch_size=window, learning_rate=1e-4),
        corrections=Corrections(
            rounds=0, schedule=Schedule(epochs=2, min_steps=1, max_steps=10**6, batch_size=window, learning_rate=1e-4)
        ),
        accumulate=8,
        clip_frames=window,
        weight_decay=0.01,
        validation_share=0.1,
    )


_SMOLVLM = TrainConfig(
    model=ModelConfig(
        encoder=VlmConfig(
            backbone=Pretrained(name="HuggingFaceTB/SmolVLM2-256M-Video-Instruct"),
            image_size=192,
            tower_layers=3,
            decoder_layers=3,
            tower="frozen",
            projector="maps",
            lora=LoraConfig(rank=32, alpha=32),
            prompt="{instruction}",
            instruction_first=True,
            chat=False,
        ),
        memory=MemoryConfig(hidden_size=128),
        window=8,
    ),
    grounding=Schedule(epochs=5, min_steps=300, max_steps=4000, batch_size=32, learning_rate=3e-3),
    actions=Schedule(epochs=5, min_steps=300, max_steps=3000, batch_size=64, learning_rate=2e-3),
    corrections=Corrections(
        rounds=1, schedule=Schedule(epochs=3, min_steps=100, max_steps=2000, batch_size=64, learning_rate=1.5e-3)
    ),
    clip_frames=12,
    weight_decay=0.01,
)

_NAVILA = TrainConfig(
    model=ModelConfig(
        encoder=_SMOLVLM.model.encoder.model_copy(
            update={
                "prompt": "<|im_start|> {instruction}\n"
                "Historical observations:{history}\nCurrent observation:{current}\n"
            }
        ),
        window=8,
        planner=PlannerConfig(),
    ),
    grounding=_SMOLVLM.grounding,
    stages=(("survey",),),
    actions=Schedule(epochs=4, min_steps=300, max_steps=3000, batch_size=24, learning_rate=2e-3),
    corrections=Corrections(
        rounds=1,
        time_limit_s=25.0,
        schedule=Schedule(epochs=2, min_steps=100, max_steps=2000, batch_size=24, learning_rate=1.2e-3),
    ),
    weight_decay=0.01,
)

PRESETS: dict[str, TrainConfig] = {
    "grounded": TrainConfig(),
    "student": TrainConfig(
        model=ModelConfig(
            encoder=GroundedConfig(image=ImageTowerConfig(name="microsoft/resnet-18", layers=3, size=128))
        ),
        grounding=Schedule(epochs=6, min_steps=300, max_steps=9000, batch_size=32, learning_rate=3e-3),
        corrections=Corrections(rounds=1),
    ),
    "follow": TrainConfig(
        model=ModelConfig(head=HeadConfig(standstill=0.08)),
        inherit=Inheritance(policy="default", frozen=("survey", "language")),
        actions=Schedule(epochs=30, min_steps=150, max_steps=3000, batch_size=256, learning_rate=2e-3),
        corrections=Corrections(rounds=1, share=0.5, time_limit_s=25.0),
        search_turns=2.0,
    ),
    "open-vocab": TrainConfig(
        model=ModelConfig(encoder=OpenVocabConfig()),
        inherit=Inheritance(policy="default", anew=("survey", "language")),
        grounding=Schedule(epochs=8, min_steps=300, max_steps=4000, batch_size=32, learning_rate=5e-3),
        actions=Schedule(epochs=16, min_steps=150, max_steps=3000, batch_size=128, learning_rate=1.5e-3),
        corrections=Corrections(
            rounds=1,
            share=0.5,
            time_limit_s=12.0,
            schedule=Schedule(epochs=16, min_steps=150, max_steps=3000, batch_size=128, learning_rate=1.5e-3),
        ),
        search_turns=2.0,
    ),
    "smolvlm": _SMOLVLM,
    "navila": _NAVILA,
    "kosmos2-regression": _kosmos2(
        HeadConfig(hidden_sizes=(512, 256), speed=1.15, huber_delta=1.0, tanh=True), window=12, chunk=6
    ),
    "kosmos2-classes": _kosmos2(
        HeadConfig(kind="classes", hidden_sizes=(512, 256), table="8-class"), window=8, chunk=3
    ),
}


def load_config(source: str, overrides: Sequence[str] = ()) -> TrainConfig:
    """`source` is a preset, or a YAML or JSON file of changes to its `preset`. Overrides are `key.path=value`."""
    return load_settings(TrainConfig, "preset", source, PRESETS, overrides)


def recipe_of(checkpoint: Path, model: ModelConfig) -> TrainConfig:
    """That of its own run, so that the same episodes are held out. A checkpoint on its own gets its kind's preset."""
    if run := run_of(checkpoint):
        return RunFolder(run).read_config()
    if not isinstance(model.encoder, VlmConfig):
        return PRESETS.get(model.encoder.kind, TrainConfig())
    return PRESETS["smolvlm" if family_of(model.encoder.backbone) == "smolvlm" else "kosmos2-regression"]
