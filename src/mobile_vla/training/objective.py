"""The loss of a batch."""

from torch import Tensor, nn
from torch.nn import functional

from mobile_vla.models.heads import Prediction
from mobile_vla.models.network import Network
from mobile_vla.training.batches import ActionBatch, GroundingBatch

_LATER_STEP_WEIGHT = 0.3
"""Only a chunk's first action is sure to be driven."""
_ARRIVAL_WEIGHT = 2.0


class Objective(nn.Module):
    """A module, so that Accelerate can spread it over processes. `surveyed` says what the batches hold."""

    def __init__(self, network: Network, surveyed: bool) -> None:
        super().__init__()
        self.network, self._surveyed = network, surveyed

    def predict(self, batch: ActionBatch) -> Prediction:
        return self.network(self.network.encoder(self._survey(batch.frames), batch.text).feature[batch.windows])

    def forward(self, batch: ActionBatch | GroundingBatch) -> Tensor:
        if isinstance(batch, GroundingBatch):
            return self.network.encoder.grounding_loss(self._survey(batch.frames), batch.text, batch.targets)
        prediction = self.predict(batch)
        weights = batch.counted.float()
        weights[:, 1:] *= _LATER_STEP_WEIGHT
        arrival = functional.binary_cross_entropy_with_logits(
            prediction.arrival, batch.arrived.float(), reduction="none"
        )
        actions = self.network.head.errors(prediction.chunks, batch.targets)
        return _mean(actions, weights) + _ARRIVAL_WEIGHT * _mean(arrival, weights[:, 0])

    def _survey(self, frames: Tensor) -> Tensor:
        return frames if self._surveyed else self.network.encoder.survey(frames)


def _mean(errors: Tensor, weights: Tensor) -> Tensor:
    return (errors * weights).sum() / weights.sum().clamp(min=1)
