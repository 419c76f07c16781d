"""An encoder, a memory and a head."""

from pkgutil import resolve_name

from torch import Tensor, nn

from mobile_vla.core.actions import ActionSpace
from mobile_vla.core.policy import PolicySpec
from mobile_vla.models.compute import Compute
from mobile_vla.models.config import ModelConfig, Part
from mobile_vla.models.encoder import Encoder
from mobile_vla.models.heads import Prediction, build_head
from mobile_vla.models.memory import Memory
from mobile_vla.models.policy import TrainedPolicy
from mobile_vla.models.trainable import Imitator

ENCODERS = {
    "open-vocab": "mobile_vla.models.open_vocab.encoder:OpenVocabEncoder",
    "grounded": "mobile_vla.models.grounded:GroundedEncoder",
    "vlm": "mobile_vla.models.vlm.encoder:VlmEncoder",
}
"""By name, so that each one's libraries are imported only when it is used."""


def build_encoder(config: ModelConfig, compute: Compute) -> Encoder:
    return resolve_name(ENCODERS[config.encoder.kind])(config.encoder, compute)


class Network(Imitator):
    encoder: Encoder

    def __init__(self, config: ModelConfig, space: ActionSpace, compute: Compute) -> None:
        super().__init__()
        self.config, self.compute = config, compute
        self.encoder = build_encoder(config, compute)
        self.memory = Memory(config.memory, self.encoder.feature_size)
        self.head = build_head(config.head, space, self.memory.size, config.chunk)
        self.to(compute.device).eval()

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

    def deciding(self) -> dict[str, list[nn.Parameter]]:
        return {"memory": list(self.memory.parameters()), "action": list(self.head.actions.parameters())}

    def policy(self, spec: PolicySpec) -> TrainedPolicy:
        return TrainedPolicy(self, spec)
