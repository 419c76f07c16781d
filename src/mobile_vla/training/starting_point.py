"""The model that a run starts from: its pretrained parts pinned, and fitted to what the data can teach."""

from mobile_vla.core.actions import ActionSpace
from mobile_vla.core.errors import InputError
from mobile_vla.core.progress import say
from mobile_vla.data.uniformity import check_same_rate, check_same_units
from mobile_vla.loading import checkpoint_folder
from mobile_vla.models.checkpoint import read_manifest, read_weights
from mobile_vla.models.config import GroundedConfig, ModelConfig, Pretrained, VlmConfig
from mobile_vla.models.hub import pinned
from mobile_vla.models.network import Network
from mobile_vla.training.action_space import fit_action_space
from mobile_vla.training.config import Inheritance, TrainConfig
from mobile_vla.training.corpus import Corpus
from mobile_vla.training.phases import learns_maps_first
from mobile_vla.training.run_folder import RunFolder

_KEYS_SHOWN = 12


def starting_model(config: TrainConfig, corpus: Corpus, folder: RunFolder) -> ModelConfig:
    encoder = config.model.encoder
    if config.inherit and not config.inherit.anew:
        return config.model
    if isinstance(encoder, GroundedConfig):
        glance = encoder.glance or not _has_taught_maps(config, corpus)
        encoder = encoder.model_copy(
            update={"image": pinned(encoder.image), "text": pinned(encoder.text), "glance": glance}
        )
    else:
        # A map that no mask has taught would be shown to people as if it meant something.
        taught = config.mask_weight > 0 and any(record.things is not None for record in corpus.records)
        backbone = pinned(_backbone(config, encoder, corpus, folder))
        encoder = encoder.model_copy(update={"backbone": backbone, "grounding_map": encoder.grounding_map and taught})
        if encoder.projector == "maps" and not _has_taught_maps(config, corpus):
            encoder = encoder.model_copy(update={"projector": "lora"})
    return config.model.model_copy(update={"encoder": encoder})


def _has_taught_maps(config: TrainConfig, corpus: Corpus) -> bool:
    """Whether masks will teach its maps, or taught those that it inherits."""
    if config.inherit and "survey" not in config.inherit.anew:
        theirs = read_manifest(checkpoint_folder(config.inherit.policy)).model.encoder
        return not theirs.glance if isinstance(theirs, GroundedConfig) else theirs.projector == "maps"
    return learns_maps_first(config, corpus)


def starting_space(config: TrainConfig, corpus: Corpus) -> ActionSpace:
    """An inherited head keeps the meaning of its outputs."""
    if not config.inherit or "control" in config.inherit.anew:
        return fit_action_space(config.model.head, corpus.training_actions())
    spec = read_manifest(checkpoint_folder(config.inherit.policy)).spec
    check_same_units({config.inherit.policy: spec.units, "the recordings": corpus.units})
    check_same_rate("The set", corpus.period_s, spec.control_period_s)
    return spec.action_space


def inherit(network: Network, inheritance: Inheritance) -> None:
    """Every weight of the parts that are taken must be there. Layers that this model lacks are left behind."""
    folder = checkpoint_folder(inheritance.policy)
    theirs, parts = read_weights(folder), network.parts()
    anew = {id(weight) for part in inheritance.anew for weight in parts.get(part, ())}
    kept = {name for name, weight in network.named_parameters() if id(weight) in anew}
    try:
        network.load_trained_weights(
            {name: own if name in kept else theirs[name] for name, own in network.trained_weights().items()}
        )
    except (KeyError, ValueError) as error:
        raise InputError(f"This model cannot inherit from {folder}, which is of another shape ({error}).") from error


def _backbone(config: TrainConfig, encoder: VlmConfig, corpus: Corpus, folder: RunFolder) -> Pretrained:
    if config.robovlms_checkpoint is None:
        return encoder.backbone
    if not folder.backbone.exists():
        from mobile_vla.models.robovlms import convert_backbone

        report = convert_backbone(config.robovlms_checkpoint, encoder, folder.backbone)
        folder.claim(config, corpus)
        say(f"Took {report.loaded} weights from {config.robovlms_checkpoint}.")
        for what, keys in (("Missing", report.missing), ("Unexpected", report.unexpected)):
            shown = ", ".join(keys[:_KEYS_SHOWN]) + (", ..." if len(keys) > _KEYS_SHOWN else "")
            say(f"{what} keys ({len(keys)}): {shown or 'none'}")
    return Pretrained(name=str(folder.backbone))
