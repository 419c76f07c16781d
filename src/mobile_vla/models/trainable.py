"""What training and checkpoints need of any network."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from mobile_vla.core.images import Image, squash
from mobile_vla.core.policy import PolicySpec
from mobile_vla.models.compute import Compute
from mobile_vla.models.config import ModelConfig, Part, WayfinderConfig
from mobile_vla.models.encoder import Eyes

if TYPE_CHECKING:
    from mobile_vla.models.policy import TorchPolicy


class Trainable(nn.Module):
    config: ModelConfig | WayfinderConfig
    compute: Compute

    def parts(self) -> dict[Part, list[nn.Parameter]]:
        """Every weight that can learn. A checkpoint holds these and no others."""
        raise NotImplementedError

    def look(self, frames: Tensor) -> Tensor:
        """uint8 (frames, size, size, 3) through the frozen layers."""
        raise NotImplementedError

    def policy(self, spec: PolicySpec) -> "TorchPolicy":
        raise NotImplementedError

    def settle(self) -> None:
        """Folds together what only training needed apart. It can no longer learn, or be saved."""

    def deciding(self) -> dict[str, list[nn.Parameter]]:
        """Layers within `control` that must each learn from the actions."""
        return {}

    def learn_only(self, learning: Collection[Part]) -> None:
        """Freezes the other parts. Only layers that learn are put in training mode."""
        for part, weights in self.parts().items():
            for weight in weights:
                weight.requires_grad_(part in learning)
        for module in self.modules():
            own = [weight.requires_grad for weight in module.parameters()]
            if own:
                module.train(any(own))
        for module in self.modules():
            # transformers checkpoints only layers in training mode, and gradients pass through frozen ones too.
            module.training |= bool(getattr(module, "gradient_checkpointing", False))

    def trained_weights(self) -> dict[str, Tensor]:
        learnable = {id(weight) for weights in self.parts().values() for weight in weights}
        return {name: weight.detach() for name, weight in self.named_parameters() if id(weight) in learnable}

    def load_trained_weights(self, weights: dict[str, Tensor]) -> None:
        """Raises ValueError unless `weights` are exactly those that `trained_weights` gives."""
        own = self.trained_weights()
        for name in sorted(own.keys() | weights.keys()):
            if name not in own or name not in weights or own[name].shape != weights[name].shape:
                raise ValueError(f"the weight {name} does not match the model")
        with torch.no_grad():
            for name, weight in own.items():
                weight.copy_(weights[name])


class Imitator(Trainable):
    """A network that learns from episodes."""

    config: ModelConfig
    encoder: Eyes

    def see(self, images: Sequence[Image]) -> Tensor:
        """Frames of any size to frozen features. They are prepared as a session prepares its own."""
        frames = np.stack([squash(image, (self.encoder.image_size,) * 2) for image in images])
        return self.encoder.see(torch.from_numpy(frames).to(self.compute.device))

    def look(self, frames: Tensor) -> Tensor:
        return self.encoder.see(frames)

    def settle(self) -> None:
        self.encoder.settle()
