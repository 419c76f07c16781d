"""The material of a run: its episodes, their cached features and sentences, and samples for each phase."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import torch

from mobile_vla.core.episode import MASK_SIZE, Episode, Lesson
from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.progress import progress
from mobile_vla.data.questions import Question
from mobile_vla.models.network import Network
from mobile_vla.models.trainable import Imitator
from mobile_vla.training.action_samples import ActionSamples
from mobile_vla.training.answers import AnswerSamples
from mobile_vla.training.batches import Samples
from mobile_vla.training.cache import ArrayStore, FeatureCache
from mobile_vla.training.config import TrainConfig
from mobile_vla.training.corpus import Corpus, Stretch
from mobile_vla.training.grounding_samples import GroundingSamples
from mobile_vla.training.phases import Phase
from mobile_vla.training.sentences import Sentences


class Material:
    def __init__(
        self, recorded: Corpus, network: Imitator, folder: Path, config: TrainConfig, questions: Sequence[Question] = ()
    ) -> None:
        self.corpora = [recorded]
        """The recordings, then each corrective round."""
        self.cache = FeatureCache(folder, network)
        self._network, self._config, self._questions = network, config, questions
        self._masks = ArrayStore(folder / "masks", torch.uint8, MASK_SIZE)
        self._sentences = Sentences(network.encoder)
        for question in questions:
            network.encoder.wording.ids(question.text)  # One that is too long is refused now, and not in mid-run.

    def encode(self, phase: Phase) -> None:
        """Fills the cache with whatever the phase needs and it lacks."""
        self._network.eval()
        if not phase.surveyed:
            self.cache.store(surveyed=True).clear()
        for corpus in self.corpora:
            self._encode(corpus, phase)
        if not phase.on_masks:
            self._encode_questions(phase)

    def samples(self, phase: Phase) -> tuple[Samples, Samples]:
        """For training and for validation."""
        training = [stretch for corpus in self.corpora for stretch in corpus.training]
        validation = [stretch for corpus in self.corpora for stretch in corpus.validation]
        if phase.on_masks and not any(each.record.teaches_maps for each in validation):
            validation = training  # This phase chooses no checkpoint, so its figure only shows how far it has got.
        self._sentences.add(_lessons(training))
        self._sentences.add(_lessons(validation), only_new_meanings=True)
        if self._network.config.planner and not phase.on_masks:
            mix, window, store = self._config.mix, self._network.config.window, self.cache.store(phase.surveyed)
            answers = partial(
                AnswerSamples, store=store, masks=self._masks, window=window, device=self._network.compute.device
            )
            # Checkpoints are chosen by their commands alone.
            commands = mix.model_copy(update={"describing": 0, "scene": 0, "simulated": 1, "recorded": 1})
            return answers(training, self._questions, mix), answers(validation, (), commands)
        return self._samples(training, phase), self._samples(validation, phase)

    def _samples(self, stretches: list[Stretch], phase: Phase) -> Samples:
        store = self.cache.store(phase.surveyed)
        if phase.on_masks:
            return GroundingSamples(stretches, store, self._masks, self._sentences, self._network)
        assert isinstance(self._network, Network)
        masks = self._masks if phase.mask_weight else None
        return ActionSamples(stretches, store, self._sentences, self._network, self._config.clip_frames, masks)

    def _encode(self, corpus: Corpus, phase: Phase) -> None:
        store, with_masks = (
            self.cache.store(phase.surveyed),
            phase.on_masks or phase.mask_weight > 0 or bool(self._network.config.planner),
        )

        def encode(job: tuple[str, Episode]) -> None:
            digest, episode = job
            if episode.masks and with_masks:
                self._masks.write(digest, [torch.from_numpy(episode.masks.ids)])
            self.cache.add(digest, episode.images, phase.surveyed)

        # By digest, because copies of one recording share their files, and two workers must not write one.
        lacking = {
            record.entry.digest: record.entry.name
            for record in corpus.records
            if record.entry.digest not in store
            or (with_masks and record.things is not None and record.entry.digest not in self._masks)
        }
        if digests := {name: digest for digest, name in lacking.items()}:
            jobs = ((digests[episode.name], episode) for episode in corpus.episodes() if episode.name in digests)
            for _ in progress(parallel_map(encode, jobs), "Encoding episodes", len(digests)):
                pass

    def _encode_questions(self, phase: Phase) -> None:
        store = self.cache.store(phase.surveyed)
        if lacking := {each.digest: each for each in self._questions if each.digest not in store}:
            jobs = parallel_map(lambda each: self.cache.add(each.digest, each.images, phase.surveyed), lacking.values())
            for _ in progress(jobs, "Encoding questions", len(lacking)):
                pass


def _lessons(stretches: list[Stretch]) -> Iterator[Lesson]:
    return (lesson for stretch in stretches for lesson in stretch.record.lessons)
