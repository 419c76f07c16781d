"""The trainer: from episodes and a config to a run folder. Every kind of network goes through it."""

import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from pathlib import Path

import torch
from accelerate import Accelerator, AutocastKwargs, DistributedDataParallelKwargs, InitProcessGroupKwargs

from mobile_vla.core.episode import Episode
from mobile_vla.core.policy import PolicySpec
from mobile_vla.core.progress import progress, say
from mobile_vla.data.options import ReadOptions
from mobile_vla.data.reading import Recordings
from mobile_vla.evaluation.sensitivity import PROBED_EPISODES, Probe, measure_sensitivity
from mobile_vla.loading import load_policy
from mobile_vla.models.checkpoint import Standing, find_checkpoint, load_weights
from mobile_vla.models.compute import Compute, advice_on_memory
from mobile_vla.models.network import Network
from mobile_vla.models.policy import TrainedPolicy
from mobile_vla.training.batches import Samples
from mobile_vla.training.config import TrainConfig
from mobile_vla.training.corpus import Corpus
from mobile_vla.training.corrections import record_round
from mobile_vla.training.material import Material
from mobile_vla.training.objective import Objective
from mobile_vla.training.optimisation import Optimisation
from mobile_vla.training.phases import Phase, plan_phases
from mobile_vla.training.run_folder import Progress, RunFolder
from mobile_vla.training.starting_point import inherit, starting_model, starting_space
from mobile_vla.training.teaching import check_teachable, taught_by

_VALIDATIONS_PER_PHASE = 8
_SAVE_INTERVAL_S = 30.0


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
        _Trainer(config, source, out, compute, resume, cache).run()
    return find_checkpoint(out)


def _accelerator(compute: Compute, out: Path) -> Accelerator:
    return Accelerator(
        cpu=compute.device.type == "cpu",
        # The encoder chooses where to use half precision, as it does when driving. This only scales the loss.
        mixed_precision="fp16" if compute.dtype == torch.float16 and compute.device.type == "cuda" else "no",
        log_with="tensorboard",
        project_dir=out,
        kwargs_handlers=[
            AutocastKwargs(enabled=False),
            DistributedDataParallelKwargs(find_unused_parameters=True),
            # The other processes wait while the first one encodes the data.
            InitProcessGroupKwargs(backend=None, timeout=timedelta(days=1)),
        ],
    )


class _Trainer:
    """With several processes, all take gradient steps, and only the first writes to the shared run folder."""

    def __init__(
        self,
        config: TrainConfig,
        source: Iterable[Episode],
        out: Path,
        compute: Compute,
        resume: bool,
        cache: Path | None,
    ) -> None:
        self._config, self._folder = config, RunFolder(out)
        self._folder.check_usable(resume)
        self._accelerator = _accelerator(compute, out)
        if self._accelerator.num_processes > 1:
            compute = replace(compute, device=self._accelerator.device)
        reading = getattr(source, "options", ReadOptions())
        self._teacher = load_policy(config.teacher, compute.device.type) if config.teacher else None
        if self._teacher:
            check_teachable(next(iter(source)), self._teacher.spec)
            self._accelerator.wait_for_everyone()
            with self._accelerator.main_process_first():
                self._folder.claim(config, reading)
                source = taught_by(self._teacher, source, self._folder.taught)
        self._recorded = recorded = Corpus(source, config)
        space = starting_space(config, recorded)
        self._accelerator.wait_for_everyone()
        with self._accelerator.main_process_first():
            model = starting_model(config, recorded, reading, self._folder)
        torch.manual_seed(config.seed)
        self._network = network = Network(model, space, compute)
        if config.inherit:
            inherit(network, config.inherit)
        self._phases = plan_phases(config, recorded, network)
        size = (network.encoder.image_size,) * 2
        self._spec = PolicySpec(
            units=recorded.units, control_period_s=recorded.period_s, action_space=space, image_size=size
        )
        with self._accelerator.main_process_first():
            self._folder.claim(config, reading, recorded.split)
        frames = [sum(each.stop - each.start for each in part) for part in (recorded.training, recorded.validation)]
        say("Training on {:,} frames, and validating on {:,}.".format(*frames))
        self._material = Material(recorded, network, cache or self._folder.cache, config.clip_frames)
        self._steps_before = 0

    def run(self) -> None:
        accelerator, done = self._accelerator, self._folder.load_progress(self._network)
        accelerator.init_trackers(self._folder.curves.name)
        try:
            for number, phase in enumerate(self._phases):
                training, validation = self._prepare(phase, finished=number < done.phase)
                objective = Objective(self._network, phase.surveyed, phase.mask_weight)
                optimisation = Optimisation(accelerator, objective, self._config, phase, number, training)
                if number >= done.phase:
                    self._fit(optimisation, validation, done if number == done.phase else Progress(number))
                self._steps_before += optimisation.steps
                accelerator.free_memory()
            with self._first_process_alone() as first:
                if first:
                    shutil.rmtree(self._folder.cache, ignore_errors=True)
                    self._probe()
        finally:
            accelerator.end_training()

    @contextmanager
    def _first_process_alone(self) -> Iterator[bool]:
        self._accelerator.wait_for_everyone()
        yield self._accelerator.is_main_process
        self._accelerator.wait_for_everyone()

    def _prepare(self, phase: Phase, finished: bool) -> tuple[Samples, Samples]:
        """A finished phase still needs its samples counted, and its sentences kept, for a resumed run to be exact."""
        if number := phase.corrective_round:
            folder = self._folder.corrections(number)
            with self._first_process_alone() as first:
                if first and not finished:
                    origins = [record.origin for record in self._recorded.records if record.origin]
                    policy = TrainedPolicy(self._network, self._spec)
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
        with self._first_process_alone() as first:
            if first and not finished:
                self._material.encode(phase)
        return self._material.samples(phase)

    def _fit(self, optimisation: Optimisation, validation: Samples, start: Progress) -> None:
        phase, steps = self._phases[start.phase], optimisation.steps
        if start.optimiser:
            optimisation.restore(start.optimiser)
        if not self._accelerator.is_main_process:
            for _ in optimisation.run(start.step):
                pass
            return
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
                    self._folder.offer_checkpoint(self._network, self._spec, standing)
            if step in validated or step % 10 == 0:
                self._accelerator.log(scalars, step=overall)
            if step == steps:
                self._folder.save_progress(self._network, Progress(start.phase + 1))
                say(f"Finished {phase.name}: validation loss {held_out:.3f}.")
            elif step in validated or time.monotonic() - saved_at > _SAVE_INTERVAL_S:
                self._folder.save_progress(self._network, Progress(start.phase, step, optimisation.state()))
                saved_at = time.monotonic()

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
        sensitivity = measure_sensitivity(TrainedPolicy(self._network, self._spec), probes, instructions)
        self._folder.save_sensitivity(sensitivity)
        say(str(sensitivity))
