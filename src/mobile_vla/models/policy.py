"""A trained network as a `Policy`."""

import numpy as np
import torch
from torch import Tensor

from mobile_vla.core.errors import CheckpointError
from mobile_vla.core.images import Image
from mobile_vla.core.motion import STOP
from mobile_vla.core.policy import Attention, Context, Decision, PolicySpec, clean_instruction, means_stop
from mobile_vla.data.windows import history
from mobile_vla.models.network import Network


class TrainedPolicy:
    def __init__(self, network: Network, spec: PolicySpec) -> None:
        self.network, self.spec = network.eval(), spec
        self.device = str(network.compute.device)

    @torch.inference_mode()
    def start(self, instruction: str) -> "TrainedSession":
        instruction = clean_instruction(instruction)
        return TrainedSession(self, self.network.encoder.read([instruction]), stopped=means_stop(instruction))

    @torch.inference_mode()
    def attention(self, rgb: Image, instruction: str) -> Attention | None:
        encoder = self.network.encoder
        return encoder.attention(
            encoder.survey(self.network.see([rgb])), encoder.read([clean_instruction(instruction)])
        )


class TrainedSession:
    """Keeps the last window of features, so each frame is encoded once."""

    def __init__(self, policy: TrainedPolicy, text: Tensor, stopped: bool) -> None:
        """No demonstration teaches "stop", so a session that is `stopped` does not ask the network whether to."""
        self._stopped = stopped
        self._network, self._spec, self._text = policy.network, policy.spec, text
        self._features: list[Tensor] = []

    def step(self, rgb: Image, context: Context | None = None) -> Decision:
        return self.decide(self.perceive(rgb)[1])

    @torch.inference_mode()
    def perceive(self, rgb: Image) -> tuple[Tensor, Tensor]:
        """The frame as `Encoder.see` gives it, and as `Encoder.survey` does."""
        seen = self._network.see([rgb])
        return seen, self._network.encoder.survey(seen)

    @torch.inference_mode()
    def decide(self, surveyed: Tensor) -> Decision:
        network, window = self._network, self._network.config.window
        encoded = network.encoder(surveyed, self._text)
        features = [*self._features, encoded.feature[0]][-window:]
        prediction = network(torch.stack(features)[history(np.array([len(features) - 1]), window)])
        if not (prediction.chunks.isfinite().all() and prediction.arrival.isfinite().all()):
            raise CheckpointError("The policy's output is NaN. Its weights are damaged: train it again.")
        self._features = features
        plan = network.head.plan(prediction.chunks[0])
        done = self._stopped or bool(prediction.arrival[0] > 0)
        overruled = done and plan[0].label is not None and plan[0].twist != STOP
        return Decision(
            twist=STOP if done else plan[0].twist,
            duration=self._spec.control_period_s,
            done=done,
            label="stop" if overruled else plan[0].label,
            confidence=float(prediction.arrival[0].sigmoid()) if overruled else plan[0].confidence,
            chunk=tuple(STOP if done else step.twist for step in plan),
            grounding=None if encoded.grounding is None else encoded.grounding[0].float().cpu().numpy(),
        )
