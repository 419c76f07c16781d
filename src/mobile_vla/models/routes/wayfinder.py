"""The `routes` policy: a network that reads, a network that looks, and a programmed navigator between them."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from mobile_vla.core.command_parser import decide
from mobile_vla.core.commands import Command
from mobile_vla.core.errors import DamagedWeights
from mobile_vla.core.images import Image, squash
from mobile_vla.core.instructions import readable
from mobile_vla.core.motion import STOP, Pose
from mobile_vla.core.policy import Context, Decision, PolicySpec
from mobile_vla.core.routes import Route
from mobile_vla.core.stopping import means_stop
from mobile_vla.models.compute import Compute
from mobile_vla.models.config import Part, WayfinderConfig
from mobile_vla.models.grounded import Surveyor
from mobile_vla.models.policy import TorchPolicy
from mobile_vla.models.routes.reader import RouteReader
from mobile_vla.models.routes.scout import Scout, Scouted
from mobile_vla.models.towers import COLOUR_CHANNELS, load_image_tower
from mobile_vla.models.trainable import Trainable
from mobile_vla.runtime.wayfinding.navigator import Navigator
from mobile_vla.runtime.wayfinding.reckoning import Reckoning
from mobile_vla.runtime.wayfinding.sighting import Places, Shares, Sighting


class Wayfinder(Trainable):
    config: WayfinderConfig

    def __init__(self, config: WayfinderConfig, compute: Compute) -> None:
        super().__init__()
        self.config, self.compute = config, compute
        self.tower = load_image_tower(config.grounded.image, compute.dtype)
        self.surveyor = Surveyor(self.tower.width, config.grounded.width)
        self.scout = Scout(self.tower.width, self.tower.grid, len(config.colours), len(config.kinds))
        self.reader = RouteReader(config)
        self.to(compute.device).eval()

    def parts(self) -> dict[Part, list[nn.Parameter]]:
        return {
            "survey": list(self.surveyor.parameters()),
            "language": [weight for name, weight in self.reader.named_parameters() if not name.startswith("words.")],
            "control": list(self.scout.parameters()),
        }

    def look(self, frames: Tensor) -> Tensor:
        """The tower's features, and then the survey's."""
        seen = self.tower(frames).float()
        return torch.cat([seen[..., :-COLOUR_CHANNELS], self.surveyor(seen)], dim=3)

    def forward(self, looked: Tensor, aspects: Tensor) -> Scouted:
        return self.scout(*looked.float().tensor_split([self.tower.width], dim=3), aspects)

    def policy(self, spec: PolicySpec) -> "WayfinderPolicy":
        return WayfinderPolicy(self, spec)


class WayfinderPolicy(TorchPolicy):
    network: Wayfinder

    def reading(self, instruction: str) -> Route:
        """How it understands a sentence."""
        return self.bind(readable(instruction, self.spec))

    def start(self, instruction: str) -> "WayfinderSession":
        return WayfinderSession(self, instruction)

    @torch.inference_mode()
    def bind(self, instruction: str) -> Route:
        return self.network.reader.read(instruction)

    @torch.inference_mode()
    def follow(self, seen: Tensor, aspect: float) -> Sighting:
        scouted, config = self.network(seen, seen.new_tensor([aspect])), self.network.config
        if not all(each.isfinite().all() for each in vars(scouted).values()):
            raise DamagedWeights
        traits = torch.cat([scouted.colours.softmax(dim=2), scouted.kinds.softmax(dim=2)], dim=2)
        return Sighting(
            obstacles=np.exp(_complex(scouted.obstacles)),
            thing=_real(scouted.thing.sigmoid()),
            traits=dict(zip((*config.colours, *config.kinds), _real(traits).T, strict=True)),
            doorway=_real(scouted.doorway.sigmoid()),
            doorway_at=np.exp(_complex(scouted.doorway_at)),
            doorway_through=_complex(scouted.doorway_through),
            walls=complex(_complex(scouted.walls)),
        )

    def decide(self, navigator: Navigator, sighting: Sighting, eye: Pose, pose: Pose, ahead_m: float) -> Command | None:
        return navigator.decide(sighting, eye, pose, ahead_m)


class WayfinderSession:
    def __init__(self, policy: WayfinderPolicy, instruction: str) -> None:
        instruction = readable(instruction, policy.spec)
        self._policy, self._reckoning = policy, Reckoning()
        self._navigator = None if means_stop(instruction) else Navigator(policy.bind(instruction))

    def step(self, rgb: Image, context: Context | None = None) -> Decision:
        policy = self._policy
        seen, context = policy.see(squash(rgb, policy.spec.image_size)), context or Context()
        sighting = policy.follow(seen, context.aspect_of(rgb))
        if self._navigator is None:
            return decide("stop")
        command = policy.decide(self._navigator, sighting, *self._reckoning.locate(context), context.camera_ahead_m)
        if command is None:
            return Decision(STOP, policy.spec.control_period_s, gave_up=True, label=self._navigator.doing)
        self._reckoning.expect(command)
        return replace(decide(str(command)), label=self._navigator.doing)


def _real(values: Tensor) -> Shares:
    return values[0].double().cpu().numpy()


def _complex(pairs: Tensor) -> Places:
    return _real(pairs) @ np.array([1, 1j])
