"""The policy `navigator`."""

import contextlib
import re
from pathlib import Path

from mobile_vla.core.actions import ContinuousSpace
from mobile_vla.core.episode import Traits
from mobile_vla.core.errors import CheckpointError, InputError, UnreadableInstruction
from mobile_vla.core.instructions import readable
from mobile_vla.core.manifests import NAVIGATOR_MANIFEST
from mobile_vla.core.naming import named_in
from mobile_vla.core.policy import PolicySpec
from mobile_vla.core.stopping import means_stop
from mobile_vla.policies.navigator.config import CLASSIFIER, HEAD, NavigatorManifest
from mobile_vla.policies.navigator.goal import Goal
from mobile_vla.policies.navigator.mapping.memory import Map
from mobile_vla.policies.navigator.perception.backbone import load_backbone
from mobile_vla.policies.navigator.perception.colours import COLOURS
from mobile_vla.policies.navigator.perception.network import Network
from mobile_vla.policies.navigator.perception.recognition import Recogniser
from mobile_vla.policies.navigator.planning.steering import MAX_SPEED, MAX_YAW_RATE, PERIOD_S
from mobile_vla.policies.navigator.session import NavigatorSession, StoppedSession
from mobile_vla.policies.navigator.skills.go_to import GIVE_UP_S
from mobile_vla.runtime.graphs import Graph, providers_for


class Navigator:
    def __init__(self, manifest: NavigatorManifest, network: Network, recogniser: Recogniser, device: str) -> None:
        self.manifest, self.network, self._recogniser = manifest, network, recogniser
        self.device = device
        self.spec = PolicySpec(
            units="si",
            control_period_s=PERIOD_S,
            action_space=ContinuousSpace(limits=(MAX_SPEED, 0.0, MAX_YAW_RATE)),
            image_size=manifest.backbone.size,
            languages=("en",),
            needs_camera=True,
            replans=True,
            time_limit_s=GIVE_UP_S + 20,
            distance_limit_m=MAX_SPEED * GIVE_UP_S,
        )

    @staticmethod
    def load(folder: Path, device: str = "auto", precision: str = "auto") -> "Navigator":
        if precision != "auto":
            raise InputError("The navigator's pretrained models always run in INT8. Leave out the precision.")
        manifest, providers = NavigatorManifest.read(folder / NAVIGATOR_MANIFEST), providers_for(device)
        try:
            head, classifier = (Graph(folder / name, providers) for name in (HEAD, CLASSIFIER))
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise CheckpointError(f"The navigator in {folder} is damaged ({error}). Copy it again.") from error
        network = Network(load_backbone(manifest.backbone, providers), head, classifier)
        place = head.session.get_providers()[0].removesuffix("ExecutionProvider").lower()
        return Navigator(manifest, network, Recogniser(manifest.recogniser, providers), place)

    def start(self, instruction: str, map: Map | None = None) -> NavigatorSession | StoppedSession:
        """`map` is that of an earlier session, from which the robot's odometry has run on."""
        if map is not None and not isinstance(map, Map):
            raise InputError("The map to hand on is `session.map`. A decision's map is only a picture of it.")
        instruction = readable(instruction, self.spec)
        if means_stop(instruction):
            return StoppedSession(map or Map())
        goal = Goal(_named_once(instruction), self.manifest.categories, self._recogniser)
        return NavigatorSession(self.network, self._recogniser, self.manifest.backbone.size, goal, map or Map())


def _named_once(instruction: str) -> Traits:
    """Refuses a sentence of several goals, rather than drop all but one."""
    goals = set()
    for clause in re.split(r"\b(?:then|and|or|after|afterwards|before)\b|[,;.]", instruction, flags=re.IGNORECASE):
        with contextlib.suppress(UnreadableInstruction):
            goals.add(named_in(clause, COLOURS))
    if len(goals) > 1:
        raise UnreadableInstruction(
            "That names several things, and the navigator goes to one thing at a time. Say just where to go."
        )
    return named_in(instruction, COLOURS)
