"""What a trained policy is made of. A checkpoint stores this, so it rebuilds the same network."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from mobile_vla.core.actions import TABLES
from mobile_vla.core.errors import choose
from mobile_vla.core.settings import Settings

Part = Literal["vision", "survey", "language", "control"]
"""What can learn: the image tower; the layers from it to the instruction, such as a projector; the layers that
read the instruction; and all that comes after."""

_EVERYDAY_THINGS = """box ball cone barrel basket chair table cup plant bottle lamp ladder sofa bed door window cabinet
    shelf television computer fridge sink oven toilet radiator picture mirror curtain staircase bin bag shoe book bowl
    toy person dog bicycle pillar sign"""


class Pretrained(Settings):
    """A model on huggingface.co, or a folder."""

    name: str
    revision: str | None = None


class ImageTowerConfig(Pretrained):
    layers: PositiveInt
    """How many of its stages or layers to run."""
    size: PositiveInt = 224


class GroundedConfig(Settings):
    kind: Literal["grounded"] = "grounded"
    image: ImageTowerConfig = ImageTowerConfig(name="microsoft/resnet-18", layers=3)
    text: Pretrained = Pretrained(name="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    width: PositiveInt = 96
    feature_size: PositiveInt = 96
    glance: bool = False
    """Whether the controller also sees the surveyed patches. Training turns it on where no masks teach the maps."""


class OpenVocabConfig(Settings):
    kind: Literal["open-vocab"] = "open-vocab"
    backbone: Pretrained = Pretrained(name="google/siglip-base-patch16-224")
    surroundings: tuple[str, ...] = ("wall", "floor", "room", "ceiling", "sky", "carpet", "tiled floor", "pattern")
    rivals: tuple[str, ...] = tuple(_EVERYDAY_THINGS.split())
    """A patch shows the named thing if it fits that name better than these, and better than the surroundings."""
    colours: tuple[str, ...] = ("red", "orange", "yellow", "green", "blue", "purple", "brown", "black", "white", "grey")
    """The words that are judged apart from the rest of a name."""
    feature_size: PositiveInt = 96


class LoraConfig(Settings):
    rank: PositiveInt = 32
    alpha: PositiveFloat = 16.0
    dropout: float = Field(default=0.0, ge=0, lt=1)


def _with_a_slot(prompt: str) -> str:
    if "{instruction}" not in prompt:
        raise ValueError("It must hold {instruction}, where the instruction goes.")
    return prompt


class VlmConfig(Settings):
    kind: Literal["vlm"] = "vlm"
    backbone: Pretrained = Pretrained(name="microsoft/kosmos-2-patch14-224")
    image_size: PositiveInt = 224
    tower_layers: PositiveInt | None = None
    decoder_layers: PositiveInt | None = None
    """Keep only the first so many."""
    tower: Literal["frozen", "lora"] = "lora"
    projector: Literal["frozen", "lora", "full", "maps"] = "lora"
    """`maps` is a new one that masks teach. Without masks, training falls back to `lora`."""
    decoder: Literal["frozen", "lora"] = "lora"
    lora: LoraConfig = LoraConfig()
    prompt: Annotated[str, AfterValidator(_with_a_slot)] = "<grounding>An image of a robot {instruction}"
    instruction_first: bool = False
    chat: bool = True
    """Whether a chat model's markers of turns go round the prompt. Without them each frame has fewer tokens."""
    instruction_override: str | None = None
    resampler_tokens: PositiveInt | None = None
    grounding_map: bool = True
    """Whether it also says where the target is. Only masks can teach that."""
    gradient_checkpointing: bool = False
    bits: Literal[8, 4] | None = None
    """Load the frozen weights quantised. With LoRA, 4 is QLoRA."""


class MemoryConfig(Settings):
    hidden_size: PositiveInt = 96
    layers: PositiveInt = 1
    bidirectional: bool = False


def _known_table(name: str) -> str:
    choose("action table", name, TABLES)
    return name


class HeadConfig(Settings):
    kind: Literal["regression", "classes"] = "regression"
    hidden_sizes: tuple[PositiveInt, ...] = (128,)
    speed: PositiveFloat | None = None
    yaw_rate: PositiveFloat | None = None
    """The table's speeds, or regression's limits. By default, the largest in the data."""
    huber_delta: PositiveFloat = 0.2
    tanh: bool = False
    """Whether regression keeps within its limits by tanh. Otherwise it clips."""
    standstill: float = Field(default=0.0, ge=0, lt=1)
    """Below this share of its limit, regression gives zero. Else a robot that waits for long creeps by its errors."""
    table: Annotated[str, AfterValidator(_known_table)] = "steering"
    class_weights: Literal["table", "balanced"] | tuple[PositiveFloat, ...] = "table"


class PlannerConfig(Settings):
    history_tokens: PositiveInt | None = 1
    """The tokens of each earlier frame are averaged down to so many. None keeps them all."""


EncoderConfig = GroundedConfig | VlmConfig | OpenVocabConfig


class ModelConfig(Settings):
    encoder: EncoderConfig = Field(default=GroundedConfig(), discriminator="kind")
    memory: MemoryConfig = MemoryConfig()
    head: HeadConfig = HeadConfig()
    window: int = Field(default=12, ge=1, le=256)
    chunk: int = Field(default=3, ge=1, le=256)
    planner: PlannerConfig | None = None
    """The VLM writes commands, from `window` frames. It then has no memory, head or chunk."""

    @model_validator(mode="after")
    def _suit_the_planner(self) -> "ModelConfig":
        if self.planner is None:
            return self
        if self.encoder.kind != "vlm" or self.window < 2:
            raise ValueError("A planner needs a VLM as its encoder, and a window of at least 2.")
        usual = ModelConfig()
        if self.encoder.instruction_override or (self.memory, self.head, self.chunk) != (
            usual.memory,
            usual.head,
            usual.chunk,
        ):
            raise ValueError("A planner has no memory, head, chunk or instruction_override. Leave those as they are.")
        if re.findall(r"\{(instruction|history|current)\}", self.encoder.prompt) != [
            "instruction",
            "history",
            "current",
        ]:
            raise ValueError(
                "A planner's prompt must hold {instruction}, {history} and {current}, once each and in that order."
            )
        return self


class WayfinderConfig(Settings):
    """The networks of the `routes` policy."""

    kind: Literal["wayfinder"] = "wayfinder"
    grounded: GroundedConfig
    """Its towers and its survey are those of a grounded policy."""
    colours: tuple[str, ...]
    kinds: tuple[str, ...]
