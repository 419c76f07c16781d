"""The loss of a batch."""

from torch import Tensor
from torch.nn import functional

from mobile_vla.core.errors import TrainingError
from mobile_vla.models.encoder import Encoded
from mobile_vla.models.heads import Prediction
from mobile_vla.models.network import Network
from mobile_vla.models.trainable import Imitator
from mobile_vla.training.action_samples import ActionBatch
from mobile_vla.training.answers import AnswerBatch
from mobile_vla.training.grounding_samples import GroundingBatch
from mobile_vla.training.optimisation import Loss

_LATER_STEP_WEIGHT = 0.3
"""Only a chunk's first action is sure to be driven."""
_ARRIVAL_WEIGHT = 2.0
_TARGET_CELL_WEIGHT = 10.0
"""The target fills little of a picture."""


class Objective(Loss):
    """For a network that learns from episodes. `surveyed` says what the batches hold."""

    network: Imitator

    def __init__(self, network: Imitator, surveyed: bool, mask_weight: float = 0.0) -> None:
        super().__init__()
        self.network, self._surveyed, self._mask_weight = network, surveyed, mask_weight

    def predict(self, batch: ActionBatch) -> tuple[Prediction, Encoded]:
        """For each window, and for each frame."""
        encoded = self.network.encoder(self._survey(batch.frames), batch.text)
        return self.network(encoded.feature[batch.windows]), encoded

    def forward(self, batch: ActionBatch | AnswerBatch | GroundingBatch) -> Tensor:
        if isinstance(batch, GroundingBatch):
            return self.network.encoder.grounding_loss(self._survey(batch.frames), batch.text, batch.targets)
        if isinstance(batch, AnswerBatch):
            return self.network(self._survey(batch.frames), batch.questions, batch.answers)
        assert isinstance(self.network, Network)
        prediction, encoded = self.predict(batch)
        if prediction.chunks.requires_grad and not encoded.feature.requires_grad:
            raise TrainingError("The encoder should learn from the actions, but no gradient reaches it.")
        weights = batch.counted.float()
        weights[:, 1:] *= _LATER_STEP_WEIGHT
        arrival = functional.binary_cross_entropy_with_logits(
            prediction.arrival, batch.arrived.float(), reduction="none"
        )
        loss = _mean(self.network.head.errors(prediction.chunks, batch.targets), weights)
        loss = loss + _ARRIVAL_WEIGHT * _mean(arrival, weights[:, 0])
        if self._mask_weight and encoded.grounding is not None:
            loss = loss + self._mask_weight * _mask_loss(encoded.grounding, batch.target_masks)
        if self._mask_weight and encoded.side is not None:
            errors = functional.cross_entropy(encoded.side, batch.sides.clamp(min=0), reduction="none")
            loss = loss + _mean(errors, (batch.sides >= 0).float())
        return loss

    def _survey(self, frames: Tensor) -> Tensor:
        return frames if self._surveyed else self.network.encoder.survey(frames)


def _mask_loss(maps: Tensor, masks: Tensor) -> Tensor:
    wanted = functional.adaptive_max_pool2d(masks.float(), tuple(maps.shape[1:]))
    errors = functional.binary_cross_entropy(maps, wanted.clamp(min=0), reduction="none")
    return _mean(errors * (1 + _TARGET_CELL_WEIGHT * wanted), (wanted >= 0).float())


def _mean(errors: Tensor, weights: Tensor) -> Tensor:
    return (errors * weights).sum() / weights.sum().clamp(min=1)
