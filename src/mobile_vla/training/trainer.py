"""The trainer: from episodes and a config to a run folder. Every kind of network goes through it."""

import shutil
import time
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

import torch
from accelerate import Accelerator

from mobile_vla.core.episode import Episode
from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.policy import PolicySpec
from mobile_vla.core.progress import progress, say
from mobile_vla.data.reading import Recordings
from mobile_vla.models.checkpoint import Standing, find_checkpoint
from mobile_vla.models.compute import Compute
from mobile_vla.models.encoder import Part
from mobile_vla.models.hub import pinned
from mobile_vla.models.network import Network
from mobile_vla.models.policy import TrainedPolicy
from mobile_vla.sim.rendering import MASK_SIZE
from mobile_vla.training.action_space import fit_action_space
from mobile_vla.training.batches import ActionSamples, GroundingSamples, Samples
from mobile_vla.training.cache import ArrayStore, FeatureCache
from mobile_vla.training.config import TrainConfig
from mobile_vla.training.corpus import Corpus, Stretch
from mobile_vla.training.corrections import record_round
from mobile_vla.training.objective import Objective
from mobile_vla.training.optimisation import Optimisation, Phase
from mobile_vla.training.run_folder import Progress, RunFolder
from mobile_vla.training.sentences import Sentences

_VALIDATIONS_PER_PHASE = 8
_SAVE_INTERVAL_S = 30.0


def train(config: TrainConfig, source: Iterable[Episode], out: Path, compute: Compute, resume: bool = False) -> Path:
    """Trains into the folder `out`, and returns its best checkpoint."""
    Trainer(config, source, out, compute, resume).run()
    return find_checkpoint(out)


def plan_phases(config: TrainConfig, corpus: Corpus) -> list[Phase]:
    phases, everything = [], frozenset[Part](get_args(Part))
    learning = everything
    if config.grounding and all(record.things is not None for record in corpus.records):
        phases.append(Phase("grounding", config.grounding, everything - {"control"}, on_masks=True))
        learning = frozenset(["control"])
    phases.append(Phase("actions", config.actions, learning))
    # Only the simulator's own recordings say which worlds to drive in.
    if all(record.origin for record in corpus.records):
        for number in range(1, config.corrections.rounds + 1):
            phases.append(Phase(f"correction {number}", config.corrections.schedule, learning, corrective_round=number))
    return phases


class Trainer:
    def __init__(
        self, config: TrainConfig, source: Iterable[Episode], out: Path, compute: Compute, resume: bool
    ) -> None:
        self._config, self._folder = config, RunFolder(out)
        self._folder.check_usable(resume)
        self._accelerator = Accelerator(cpu=compute.device.type == "cpu", log_with="tensorboard", project_dir=out)
        recorded = Corpus(source, config)
        self._corpora, self._phases = [recorded], plan_phases(config, recorded)
        space = fit_action_space(config.model.head, recorded.training_actions())
        encoder = config.model.encoder
        encoder = encoder.model_copy(update={"image": pinned(encoder.image), "text": pinned(encoder.text)})
        torch.manual_seed(config.seed)
        self.network = Network(config.model.model_copy(update={"encoder": encoder}), space, compute)
        self.spec = PolicySpec(
            units=recorded.units,
            control_period_s=recorded.period_s,
            action_space=space,
            image_size=(self.network.encoder.image_size,) * 2,
        )
        self._folder.claim(config, recorded.split)
        self._cache = FeatureCache(self._folder.cache, self.network)
        self._masks = ArrayStore(self._folder.cache / "masks", torch.uint8, MASK_SIZE)
        self._sentences = Sentences(self.network.encoder)
        self._steps_before = 0

    def run(self) -> None:
        done = self._folder.load_progress(self.network)
        self._accelerator.init_trackers(self._folder.curves.name)
        try:
            for number, phase in enumerate(self._phases):
                if phase.corrective_round:
                    self._add_round(phase, record=number >= done.phase)
                training, validation = self._samples(phase, encode=number >= done.phase)
                objective = Objective(self.network, phase.surveyed)
                optimisation = Optimisation(self._accelerator, objective, self._config, phase, number, training)
                if number >= done.phase:
                    self._fit(optimisation, validation, done if number == done.phase else Progress(number))
                self._steps_before += optimisation.steps
                self._accelerator.free_memory()
        finally:
            self._accelerator.end_training()
        shutil.rmtree(self._folder.cache, ignore_errors=True)

    def _add_round(self, phase: Phase, record: bool) -> None:
        number = phase.corrective_round
        folder = self._folder.corrections(number)
        if record:
            origins = [record.origin for record in self._corpora[0].records if record.origin]
            policy = TrainedPolicy(self.network, self.spec)
            record_round(policy, origins, self._config, number, folder, self._cache, phase.surveyed)
        self._corpora.append(Corpus(Recordings([folder]), self._config.model_copy(update={"test_share": 0})))

    def _samples(self, phase: Phase, encode: bool) -> tuple[Samples, Samples]:
        store = self._cache.store(phase.surveyed)
        training = [stretch for corpus in self._corpora for stretch in corpus.training]
        validation = [stretch for corpus in self._corpora for stretch in corpus.validation]
        self.network.eval()
        if encode:
            for corpus in self._corpora:
                if any(record.entry.digest not in store for record in corpus.records):
                    self._encode(corpus, phase.surveyed)
        self._sentences.add(lesson for each in training for lesson in each.record.lessons)
        self._sentences.add((lesson for each in validation for lesson in each.record.lessons), only_new_meanings=True)

        def samples(stretches: list[Stretch]) -> Samples:
            if phase.on_masks:
                return GroundingSamples(stretches, store, self._masks, self._sentences, self.network)
            return ActionSamples(stretches, store, self._sentences, self.network, self._config.clip_frames)

        return samples(training), samples(validation)

    def _encode(self, corpus: Corpus, surveyed: bool) -> None:
        def encode(job: tuple[str, Episode]) -> None:
            digest, episode = job
            if episode.masks and not surveyed:
                self._masks.write(digest, [torch.from_numpy(episode.masks.ids)])
            self._cache.add(digest, episode, surveyed)

        # Copies of one recording share their features, and two workers must not write one file.
        firsts = {record.entry.digest: record.entry.name for record in reversed(corpus.records)}
        digests = {name: digest for digest, name in firsts.items()}
        jobs = ((digests[episode.name], episode) for episode in corpus.source if episode.name in digests)
        for _ in progress(parallel_map(encode, jobs), "Encoding episodes", len(digests)):
            pass

    def _fit(self, optimisation: Optimisation, validation: Samples, start: Progress) -> None:
        phase, steps = self._phases[start.phase], optimisation.steps
        if start.optimiser:
            optimisation.optimiser.load_state_dict(start.optimiser)
        validated = {round(steps * n / _VALIDATIONS_PER_PHASE) for n in range(1, _VALIDATIONS_PER_PHASE + 1)}
        saved_at = time.monotonic()
        losses = progress(optimisation.run(start.step), f"Training {phase.name}", steps, start.step)
        for step, loss in enumerate(losses, start.step + 1):
            overall, curve = self._steps_before + step, "grounding" if phase.on_masks else "actions"
            scalars = {f"{curve}/training": loss, "learning rate": optimisation.learning_rate(step - 1)}
            if step in validated:
                held_out = scalars[f"{curve}/validation"] = optimisation.validate(validation)
                if not phase.on_masks:
                    standing = Standing(phase=start.phase, step=overall, validation_loss=held_out)
                    self._folder.offer_checkpoint(self.network, self.spec, standing)
            if step in validated or step % 10 == 0:
                self._accelerator.log(scalars, step=overall)
            if step == steps:
                self._folder.save_progress(self.network, Progress(start.phase + 1))
                say(f"Finished {phase.name}: validation loss {held_out:.3f}.")
            elif step in validated or time.monotonic() - saved_at > _SAVE_INTERVAL_S:
                self._folder.save_progress(
                    self.network, Progress(start.phase, step, optimisation.optimiser.state_dict())
                )
                saved_at = time.monotonic()
