"""The phases of any run, one after another: their steps, curves, checkpoints, and the state to resume from."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import torch
from accelerate import Accelerator, AutocastKwargs, DistributedDataParallelKwargs, InitProcessGroupKwargs

from mobile_vla.core.policy import PolicySpec
from mobile_vla.core.progress import progress, say
from mobile_vla.models.checkpoint import Standing
from mobile_vla.models.compute import Compute
from mobile_vla.models.trainable import Trainable
from mobile_vla.training.batches import Samples
from mobile_vla.training.config import Recipe
from mobile_vla.training.optimisation import Loss, Optimisation
from mobile_vla.training.phases import Phase
from mobile_vla.training.run_folder import Progress, RunFolder

_VALIDATIONS_PER_PHASE = 8
_SAVE_INTERVAL_S = 30.0

Preparation = Callable[[Phase, bool], tuple[Loss, Samples, Samples]]
"""From a phase, and whether it is finished already, to its loss and its samples for training and validation."""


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


class Fitting:
    """With several processes, all take gradient steps, and only the first writes to the shared run folder."""

    def __init__(self, recipe: Recipe, out: Path, compute: Compute, resume: bool) -> None:
        self._recipe, self.folder = recipe, RunFolder(out)
        self.folder.check_usable(resume)
        self._accelerator = _accelerator(compute, out)
        several = self._accelerator.num_processes > 1
        self.compute = replace(compute, device=self._accelerator.device) if several else compute
        self._steps_before = 0

    @contextmanager
    def first_process_first(self) -> Iterator[None]:
        self._accelerator.wait_for_everyone()
        with self._accelerator.main_process_first():
            yield

    @contextmanager
    def first_process_alone(self) -> Iterator[bool]:
        self._accelerator.wait_for_everyone()
        yield self._accelerator.is_main_process
        self._accelerator.wait_for_everyone()

    def run(
        self,
        network: Trainable,
        spec: PolicySpec,
        phases: Sequence[Phase],
        prepare: Preparation,
        finish: Callable[[], None] = lambda: None,
    ) -> None:
        self._network, self._spec = network, spec
        accelerator, done = self._accelerator, self.folder.load_progress(network)
        accelerator.init_trackers(self.folder.curves.name)
        try:
            for number, phase in enumerate(phases):
                loss, training, validation = prepare(phase, number < done.phase)
                optimisation = Optimisation(accelerator, loss, self._recipe, phase, number, training)
                if number >= done.phase:
                    self._fit(phase, optimisation, validation, done if number == done.phase else Progress(number))
                self._steps_before += optimisation.steps
                accelerator.free_memory()
            with self.first_process_alone() as first:
                if first:
                    shutil.rmtree(self.folder.cache, ignore_errors=True)
                    finish()
        finally:
            accelerator.end_training()

    def _fit(self, phase: Phase, optimisation: Optimisation, validation: Samples, start: Progress) -> None:
        steps = optimisation.steps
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
            overall, curve = self._steps_before + step, phase.learns
            scalars = {f"{curve}/training": loss, "learning rate": optimisation.learning_rate(step - 1)}
            if step in validated:
                held_out = scalars[f"{curve}/validation"] = optimisation.validate(validation)
                if phase.learns == "actions":
                    standing = Standing(phase=start.phase, step=overall, validation_loss=held_out)
                    self.folder.offer_checkpoint(self._network, self._spec, standing)
            if step in validated or step % 10 == 0:
                self._accelerator.log(scalars, step=overall)
            if step == steps:
                self.folder.save_progress(self._network, Progress(start.phase + 1))
                say(f"Finished {phase.name}: validation loss {held_out:.3f}.")
            elif step in validated or time.monotonic() - saved_at > _SAVE_INTERVAL_S:
                self.folder.save_progress(self._network, Progress(start.phase, step, optimisation.state()))
                saved_at = time.monotonic()
