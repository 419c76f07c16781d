"""What a trained policy is made of. A checkpoint stores this, so it rebuilds the same network."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt

from mobile_vla.core.actions import TABLES
from mobile_vla.core.errors import choose
from mobile_vla.core.settings import Settings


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
    table: Annotated[str, AfterValidator(_known_table)] = "steering"
    class_weights: Literal["table", "balanced"] | tuple[PositiveFloat, ...] = "table"


class ModelConfig(Settings):
    encoder: GroundedConfig = GroundedConfig()
    memory: MemoryConfig = MemoryConfig()
    head: HeadConfig = HeadConfig()
    window: int = Field(default=12, ge=1, le=256)
    chunk: int = Field(default=3, ge=1, le=256)
