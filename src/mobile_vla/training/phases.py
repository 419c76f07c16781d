"""What a run does, in order."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from mobile_vla.core.errors import InputError
from mobile_vla.models.config import Part
from mobile_vla.models.trainable import Imitator
from mobile_vla.training.config import Schedule, TrainConfig
from mobile_vla.training.corpus import Corpus


@dataclass(frozen=True)
class Phase:
    name: str
    schedule: Schedule
    parts: frozenset[Part]
    learns: Literal["grounding", "reading", "actions"] = "actions"
    """Only a phase that learns actions leaves a policy that can drive."""
    mask_weight: float = 0.0
    corrective_round: int = 0

    @property
    def on_masks(self) -> bool:
        return self.learns == "grounding"

    @property
    def surveyed(self) -> bool:
        """Whether the survey is frozen, so that its results can be cached."""
        return self.parts.isdisjoint({"vision", "survey"})


def learns_maps_first(config: TrainConfig, corpus: Corpus) -> bool:
    masked = _enough(config, (record.things is not None for record in corpus.records))
    return config.grounding is not None and masked and any(each.record.teaches_maps for each in corpus.training)


def _enough(config: TrainConfig, having: Iterable[object]) -> bool:
    """A planner's data is a mix by design, so what only the simulator gives need come with only a part of it."""
    return any(having) if config.model.planner else all(having)


def plan_phases(config: TrainConfig, corpus: Corpus, network: Imitator) -> list[Phase]:
    phases, learning = [], frozenset(part for part, weights in network.parts().items() if weights)
    mask_weight = config.mask_weight if any(record.things is not None for record in corpus.records) else 0.0
    learning -= frozenset(config.inherit.frozen if config.inherit else ())
    grounded = network.encoder.grounded_parts
    if config.grounding and learns_maps_first(config, corpus) and learning & grounded:
        phases.append(Phase("grounding", config.grounding, learning & grounded, learns="grounding"))
        learning -= grounded
    if not learning:
        raise InputError("Every part is frozen, so no action could be learned. Take one out of inherit.frozen.")
    if "language" in grounded - learning or config.model.planner:
        mask_weight = 0.0  # The map is finished, or there is none.
    finished = phases[0].parts if phases else frozenset()
    for number, parts in enumerate((set(each) - finished for each in config.stages), 1):
        if not parts:
            continue
        if absent := parts - learning:
            raise InputError(f"Stage {number} trains {', '.join(sorted(absent))}, which this model keeps frozen.")
        phases.append(Phase(f"stage {number}", config.actions, learning & {*parts, "control"}, mask_weight=mask_weight))
    phases.append(Phase("actions", config.actions, learning, mask_weight=mask_weight))
    # Only the simulator's own recordings say which worlds to drive in.
    if _enough(config, (record.origin for record in corpus.records)):
        schedule, rounds = config.corrections.schedule, range(1, config.corrections.rounds + 1)
        phases += [
            Phase(f"correction {n}", schedule, learning, mask_weight=mask_weight, corrective_round=n) for n in rounds
        ]
    return phases
