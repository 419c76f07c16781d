"""A trained network as a `Policy`."""

from copy import copy
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from mobile_vla.core.images import Image
from mobile_vla.core.instructions import clean_instruction
from mobile_vla.core.policy import Attention, PolicySpec
from mobile_vla.models.trainable import Trainable
from mobile_vla.runtime.stepping import Array, LocalPolicy, StagedPolicy, Verdict

if TYPE_CHECKING:
    from mobile_vla.models.network import Network


class TorchPolicy(LocalPolicy):
    def __init__(self, network: Trainable, spec: PolicySpec) -> None:
        self.network, self.spec = network.eval(), spec
        self.device, self.precision = str(network.compute.device), network.compute.precision

    def step_flops(self) -> int:
        """torch counts no fused attention or LSTM on a CPU, so it is kept to their plain forms."""
        any_language = copy(self)
        any_language.spec = self.spec.model_copy(update={"languages": ()})
        session = any_language.start("go to the red box")
        with (
            sdpa_kernel(SDPBackend.MATH),
            torch.backends.mkldnn.flags(False, allow_tf32=None),
            FlopCounterMode(display=False) as counter,
        ):
            session.step(np.zeros((*self.spec.image_size, 3), np.uint8))
        return counter.get_total_flops()

    @torch.inference_mode()
    def see(self, frame: Image) -> Tensor:
        return self.network.look(torch.tensor(frame[None], device=self.device))


class TrainedPolicy(TorchPolicy, StagedPolicy):
    network: "Network"

    def __init__(self, network: "Network", spec: PolicySpec) -> None:
        super().__init__(network, spec)
        self.window = network.config.window

    @torch.inference_mode()
    def bind(self, instruction: str) -> tuple[Tensor, ...]:
        encoder = self.network.encoder
        return encoder.bind(torch.tensor([encoder.wording.ids(instruction)], device=self.device))

    @torch.inference_mode()
    def follow(self, seen: Tensor, bound: tuple[Tensor, ...]) -> tuple[Array, Array | None]:
        encoded = self.network.encoder.follow(self.network.encoder.survey(seen), *bound)
        return _array(encoded.feature[0]), None if encoded.grounding is None else _array(encoded.grounding[0])

    @torch.inference_mode()
    def decide(self, features: Array) -> Verdict:
        chunk, arrival = self.network.verdict(torch.from_numpy(features[None]).to(self.device))
        return Verdict(_array(chunk[0]), float(arrival[0]))

    @torch.inference_mode()
    def attention(self, rgb: Image, instruction: str) -> Attention | None:
        encoder = self.network.encoder
        return encoder.attention(
            encoder.survey(self.network.see([rgb])), encoder.read([clean_instruction(instruction)])
        )


def _array(values: Tensor) -> Array:
    return values.float().cpu().numpy()
