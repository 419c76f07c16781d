"""An encoder, a memory and a head."""

from collections.abc import Collection, Sequence
from pkgutil import resolve_name

import numpy as np
import torch
from torch import Tensor, nn

from mobile_vla.core.actions import ActionSpace
from mobile_vla.core.images import Image, squash
from mobile_vla.models.compute import Compute
from mobile_vla.models.config import ModelConfig, Part
from mobile_vla.models.encoder import Encoder
from mobile_vla.models.heads import Prediction, build_head
from mobile_vla.models.memory import Memory

ENCODERS = {"grounded": "mobile_vla.models.grounded:GroundedEncoder", "vlm": "mobile_vla.models.vlm:VlmEncoder"}
"""By name, so that each one's libraries are imported only when it is used."""


def build_encoder(config: ModelConfig, compute: Compute) -> Encoder:
    return resolve_name(ENCODERS[config.encoder.kind])(config.encoder, compute)


class Network(nn.Module):
    def __init__(self, config: ModelConfig, space: ActionSpace, compute: Compute) -> None:
        super().__init__()
        self.config, self.compute = config, compute
        self.encoder = build_encoder(config, compute)
        self.memory = Memory(config.memory, self.encoder.feature_size)
        self.head = build_head(config.head, space, self.memory.size, config.chunk)
        self.to(compute.device).eval()

    def see(self, images: Sequence[Image]) -> Tensor:
        """Frames of any size to frozen features. They are prepared as a session prepares its own."""
        frames = np.stack([squash(image, (self.encoder.image_size,) * 2) for image in images])
        return self.encoder.see(torch.from_numpy(frames).to(self.compute.device))

    def forward(self, windows: Tensor) -> Prediction:
        """(batch, window, feature) to a prediction at each window's last frame."""
        return self.head(self.memory(windows))

    def verdict(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """What `Verdict` holds, for each window."""
        prediction = self(windows)
        return self.head.finish(prediction.chunks), prediction.arrival.sigmoid()

    def parts(self) -> dict[Part, list[nn.Parameter]]:
        parts = self.encoder.parts()
        parts["control"] += [*self.memory.parameters(), *self.head.parameters()]
        return parts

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
