"""The trainer: from episodes and a config to a run folder."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import torch

from mobile_vla.core.episode import Episode
from mobile_vla.core.policy import PolicySpec
from mobile_vla.core.progress import say
from mobile_vla.data.options import ReadOptions
from mobile_vla.data.questions import read_questions
from mobile_vla.data.reading import Recordings
from mobile_vla.evaluation.sensitivity import PROBED_EPISODES, Probe, measure_sensitivity
from mobile_vla.models.checkpoint import build_imitator, find_checkpoint, load_weights
from mobile_vla.models.compute import Compute, advice_on_memory
from mobile_vla.training.answers import check_moves
from mobile_vla.training.batches import Samples
from mobile_vla.training.config import TrainConfig
from mobile_vla.training.corpus import Corpus
from mobile_vla.training.corrections import record_round
from mobile_vla.training.fitting import Fitting
from mobile_vla.training.material import Material
from mobile_vla.training.objective import Objective
from mobile_vla.training.phases import Phase, plan_phases
from mobile_vla.training.starting_point import inherit, starting_languages, starting_model, starting_space
from mobile_vla.training.teaching import check_teachable, load_teacher, taught_by


def train(
    config: TrainConfig,
    source: Iterable[Episode],
    out: Path,
    compute: Compute,
    resume: bool = False,
    cache: Path | None = None,
) -> Path:
    """Trains into the folder `out`, and returns its best checkpoint. `source` is gone through several times.

    `cache` is a folder for features that outlives the run. Only runs with the same frozen layers may share one.
    """
    with advice_on_memory():
        _Trainer(config, source, Fitting(config, out, compute, resume), cache).run()
    return find_checkpoint(out)


class _Trainer:
    def __init__(self, config: TrainConfig, source: Iterable[Episode], fitting: Fitting, cache: Path | None) -> None:
        self._config, self._fitting, self._folder, compute = config, fitting, fitting.folder, fitting.compute
        questions = [each for path in config.questions for each in read_questions(path, config.model.window)]
        reading = getattr(source, "options", ReadOptions())
        self._teacher = load_teacher(config.teacher, config.model, compute.device.type) if config.teacher else None
        if self._teacher:
            check_teachable(next(iter(source)), self._teacher.spec)
            with fitting.first_process_first():
                self._folder.claim(config, reading)
                source = taught_by(self._teacher, source, self._folder.taught)
        self._recorded = recorded = Corpus(source, config)
        if config.model.planner:
            check_moves(recorded, config.mix)
        space = starting_space(config, recorded)
        with fitting.first_process_first():
            model = starting_model(config, recorded, reading, self._folder)
        torch.manual_seed(config.seed)
        self._network = network = build_imitator(model, space, compute)
        if config.inherit:
            inherit(network, config.inherit)
        self._phases = plan_phases(config, recorded, network)
        size = (network.encoder.image_size,) * 2
        self._spec = PolicySpec(
            units=recorded.units,
            control_period_s=recorded.period_s,
            action_space=space,
            image_size=size,
            commands=bool(model.planner),
            languages=starting_languages(config, recorded),
            search_turns=config.search_turns,
            either_way=getattr(network.encoder, "mirrors", False) and model.head.kind == "regression",
        )
        with fitting.first_process_first():
            self._folder.claim(config, reading, recorded.split)
        frames = [sum(each.stop - each.start for each in part) for part in (recorded.training, recorded.validation)]
        say("Training on {:,} frames, and validating on {:,}.".format(*frames))
        if questions:
            say(f"It also learns from {len(questions):,} of your questions.")
        self._material = Material(recorded, network, cache or self._folder.cache, config, questions)

    def run(self) -> None:
        self._fitting.run(self._network, self._spec, self._phases, self._prepare, self._probe)

    def _prepare(self, phase: Phase, finished: bool) -> tuple[Objective, Samples, Samples]:
        """A finished phase still needs its samples counted, and its sentences kept, for a resumed run to be exact."""
        if number := phase.corrective_round:
            folder = self._folder.corrections(number)
            with self._fitting.first_process_alone() as first:
                if first and not finished:
                    origins = [record.origin for record in self._recorded.records if record.origin]
                    # The expert's labels search to the left, and so must the frames that lead up to them.
                    policy = self._network.policy(self._spec.model_copy(update={"either_way": False}))
                    record_round(
                        policy,
                        origins,
                        self._config,
                        number,
                        folder,
                        self._material.cache,
                        phase.surveyed,
                        self._teacher,
                    )
            self._material.corpora.append(
                Corpus(Recordings([folder]), self._config.model_copy(update={"test_share": 0}))
            )
        with self._fitting.first_process_alone() as first:
            if first and not finished:
                self._material.encode(phase)
        return Objective(self._network, phase.surveyed, phase.mask_weight), *self._material.samples(phase)

    def _probe(self) -> None:
        """Keeps a few held-out stretches, and says how much the best checkpoint looks and reads on them."""
        load_weights(self._network, find_checkpoint(self._folder.path))
        stretches, probes = {each.record.entry.name: each for each in self._recorded.validation}, []
        held_out = (episode for episode in self._recorded.episodes() if episode.name in stretches)
        for number, episode in enumerate(islice(held_out, PROBED_EPISODES)):
            stretch = stretches[episode.name]
            probes.append(Probe.of(episode, stretch.start))
            self._folder.save_sample(number, episode, stretch.start, stretch.stop)
        instructions = [record.lessons[0].instruction for record in self._recorded.records]
        sensitivity = measure_sensitivity(self._network.policy(self._spec), probes, instructions)
        self._folder.save_sensitivity(sensitivity)
        say(str(sensitivity))
