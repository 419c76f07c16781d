"""A navigator's folder, and the settings of its training. docs/formats.md describes the folder."""

from pydantic import PositiveInt

from mobile_vla.core.manifests import Versioned
from mobile_vla.models.config import Pretrained

HEAD, CLASSIFIER = "head.onnx", "classifier.onnx"
BACKGROUND, ANY_OBJECT = "wall", "object"
"""The classifier's categories for what is no object, and for an object of no category that it knows."""


class BackboneConfig(Pretrained):
    """A DINOv2."""

    name: str = "facebook/dinov2-small"
    size: tuple[PositiveInt, PositiveInt] = (168, 224)
    """(height, width) to which frames are resized: multiples of 28. The head's outputs are half as large."""
    layers: tuple[PositiveInt, PositiveInt, PositiveInt] = (4, 8, 12)


class RecogniserConfig(Pretrained):
    """A SigLIP."""

    name: str = "google/siglip2-base-patch16-224"


class NavigatorManifest(Versioned):
    format_version: int = 1
    backbone: BackboneConfig
    recogniser: RecogniserConfig
    categories: tuple[str, ...]
    """The classifier's, in the order of its logits."""


class NavigatorTraining(Versioned):
    format_version: int = 1
    backbone: BackboneConfig = BackboneConfig()
    recogniser: RecogniserConfig = RecogniserConfig()
    homes: PositiveInt = 230
    steps: PositiveInt = 4000
    """The dense head takes so many steps of gradient descent."""
    hard_homes: PositiveInt = 50
    fine_tuning_steps: PositiveInt = 1200
    """Further homes, whose views have hard negatives, and further steps, in which those views are two in five."""
