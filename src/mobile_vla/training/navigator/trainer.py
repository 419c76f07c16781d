"""Training a navigator from nothing: rendering views, then the dense head, then the classifier."""

import copy
from pathlib import Path

import torch

from mobile_vla.core.errors import InputError
from mobile_vla.core.files import require_unused, staged
from mobile_vla.core.manifests import NAVIGATOR_MANIFEST
from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.progress import progress
from mobile_vla.models.hub import pinned
from mobile_vla.policies.navigator.config import CLASSIFIER, HEAD, NavigatorManifest, NavigatorTraining
from mobile_vla.policies.navigator.perception.backbone import load_backbone
from mobile_vla.policies.navigator.perception.optics import optics_of
from mobile_vla.policies.navigator.perception.pretrained import write_graph
from mobile_vla.runtime.graphs import CPU, Graph
from mobile_vla.sim.scenes.furniture import furniture_folder
from mobile_vla.training.navigator.dataset import Shard, render_shard
from mobile_vla.training.navigator.dense_training import fit_dense_head
from mobile_vla.training.navigator.segment_training import collect_examples, fit_classifier

_SETTINGS = "training.json"


def train_navigator(config: NavigatorTraining, out: Path, device: torch.device, resume: bool = False) -> None:
    """`out` then loads as a policy. Its folder `work` holds the rendered views, and serves only to resume."""
    furniture_folder()
    work = out / "work"
    config = config.model_copy(update={"backbone": pinned(config.backbone), "recogniser": pinned(config.recogniser)})
    if not (resume and (work / _SETTINGS).exists()):
        require_unused(out, "Choose another place, or add --resume.")
    elif NavigatorTraining.read(work / _SETTINGS) != config:
        raise InputError(f"{out} was begun with other settings, which are in {work / _SETTINGS}. Resume it with those.")
    config.write(work / _SETTINGS)

    backbone, size = load_backbone(config.backbone, [CPU]), config.backbone.size
    total = config.homes + config.hard_homes
    paths = parallel_map(lambda n: render_shard(work, n, "training", backbone, size, n >= config.homes), range(total))
    shards = [Shard.read(path) for path in progress(paths, "Rendering homes", total)]
    usual, hard = shards[: config.homes], shards[config.homes :]
    head = fit_dense_head(usual, config.steps, work / "state.pt", device)
    mixed = usual + hard * max(round(2 / 3 * len(usual) / len(hard)), 1)
    tuned = fit_dense_head(mixed, config.fine_tuning_steps, work / "fine-tuning.pt", device, copy.deepcopy(head))
    # The tuned head takes some wooden floors for table tops. The mean of the two is better than either (WiSE-FT).
    head.load_state_dict({name: (value + tuned.state_dict()[name]) / 2 for name, value in head.state_dict().items()})
    first = shards[0]
    example = first.features[0].astype("float32"), first.rgb[0], optics_of(*first.camera(0), size).channels
    with staged(out / HEAD) as partial:
        write_graph(head, [torch.from_numpy(values)[None] for values in example], partial)

    examples = collect_examples(shards, Graph(out / HEAD, [CPU]), len(shards))
    classifier = fit_classifier(examples)
    with staged(out / CLASSIFIER) as partial:
        write_graph(classifier, [classifier.mean[None]], partial, batched=[0])
    NavigatorManifest(backbone=config.backbone, recogniser=config.recogniser, categories=examples.categories).write(
        out / NAVIGATOR_MANIFEST
    )
