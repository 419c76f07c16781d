"""The model that a run starts from: its pretrained parts pinned, and fitted to what the data can teach."""

from mobile_vla.core.actions import ActionSpace
from mobile_vla.core.commands import COMMAND_SPACE
from mobile_vla.core.errors import InputError
from mobile_vla.core.languages import languages_of, require_language
from mobile_vla.core.progress import say
from mobile_vla.data.options import ReadOptions
from mobile_vla.data.uniformity import check_same_rate, check_same_units
from mobile_vla.loading import checkpoint_folder
from mobile_vla.models.checkpoint import read_manifest, read_model, read_weights
from mobile_vla.models.config import EncoderConfig, GroundedConfig, ModelConfig, OpenVocabConfig, Pretrained, VlmConfig
from mobile_vla.models.hub import pinned
from mobile_vla.models.trainable import Trainable
from mobile_vla.training.action_space import fit_action_space
from mobile_vla.training.config import Inheritance, TrainConfig
from mobile_vla.training.corpus import Corpus
from mobile_vla.training.phases import learns_maps_first
from mobile_vla.training.run_folder import RunFolder

_KEYS_SHOWN = 12


def starting_model(config: TrainConfig, corpus: Corpus, reading: ReadOptions, folder: RunFolder) -> ModelConfig:
    encoder, maps_are_taught = config.model.encoder, learns_maps_first(config, corpus)
    changes: dict[str, object] = {}
    if isinstance(encoder, GroundedConfig):
        changes = {"glance": encoder.glance or not maps_are_taught}
    elif isinstance(encoder, OpenVocabConfig):
        if not maps_are_taught and not _inherits_maps(config):
            raise InputError(
                "Only the simulator's episodes, which have masks, can teach open-vocab its maps. "
                "For your own recordings, use `mobile-vla adapt open-vocab`."
            )
    elif isinstance(encoder, VlmConfig):
        # A map that no mask has taught would be shown to people as if it meant something.
        has_masks = config.mask_weight > 0 and any(record.things is not None for record in corpus.records)
        projector = "lora" if encoder.projector == "maps" and not maps_are_taught else encoder.projector
        changes = {"grounding_map": encoder.grounding_map and has_masks, "projector": projector}
    if config.search_turns and not (maps_are_taught or _inherits_maps(config)):
        raise InputError(
            "search_turns needs maps that masks have taught, and these recordings have none. Leave it out."
        )
    if config.inherit and _inherits_maps(config):
        changes |= _inherited_settings(encoder, config.inherit)
    elif isinstance(encoder, VlmConfig):
        changes["backbone"] = pinned(_backbone(config, encoder, reading, folder))
    else:
        changes |= {name: pinned(value) for name, value in encoder if isinstance(value, Pretrained)}
    return config.model.model_copy(update={"encoder": encoder.model_copy(update=changes)})


def _inherits_maps(config: TrainConfig) -> bool:
    """Or only what acts on them, which does not depend on the pretrained models."""
    return config.inherit is not None and not {"survey", "language"} <= set(config.inherit.anew)


def _inherited_settings(ours: EncoderConfig, inheritance: Inheritance) -> dict[str, object]:
    """Inherited weights mean something only on the same pretrained models, and wired as they were."""
    theirs = read_model(checkpoint_folder(inheritance.policy)).encoder
    if theirs.kind != ours.kind:
        raise InputError(f"{inheritance.policy} has a {theirs.kind} encoder, and this preset a {ours.kind} one.")
    if isinstance(theirs, GroundedConfig):
        names = {"image": True, "text": True, "glance": "survey" not in inheritance.anew}
    elif isinstance(theirs, VlmConfig):
        names = {
            "backbone": True,
            "projector": "survey" not in inheritance.anew,
            "grounding_map": "control" not in inheritance.anew,
        }
    else:
        return dict(theirs)
    return {name: getattr(theirs, name) for name, taken in names.items() if taken}


def starting_space(config: TrainConfig, corpus: Corpus) -> ActionSpace:
    """An inherited head keeps the meaning of its outputs."""
    if config.model.planner:
        return COMMAND_SPACE
    if not config.inherit or "control" in config.inherit.anew:
        return fit_action_space(config.model.head, corpus.training_actions())
    spec = read_manifest(checkpoint_folder(config.inherit.policy)).spec
    check_same_units({"the policy": spec.units, corpus.records[0].entry.name: corpus.units})
    check_same_rate("The set", corpus.period_s, spec.control_period_s)
    return spec.action_space


def starting_languages(config: TrainConfig, corpus: Corpus) -> tuple[str, ...]:
    """Where its reading does not learn, the data cannot add a language, and must be in those that it has."""
    sentences, inherit = {lesson.instruction for record in corpus.records for lesson in record.lessons}, config.inherit
    had = (
        read_manifest(checkpoint_folder(inherit.policy)).spec.languages
        if inherit and "language" not in inherit.anew
        else ()
    )
    if isinstance(config.model.encoder, OpenVocabConfig):
        had = ("en",)
    elif not (inherit and "language" in inherit.frozen):
        return tuple(sorted({*had, *languages_of(sentences)}))
    for sentence in sorted(sentences):
        require_language(sentence, had)
    return had


def inherit(network: Trainable, inheritance: Inheritance) -> None:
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


def _backbone(config: TrainConfig, encoder: VlmConfig, reading: ReadOptions, folder: RunFolder) -> Pretrained:
    if config.robovlms_checkpoint is None:
        return encoder.backbone
    if not folder.backbone.exists():
        from mobile_vla.models.vlm.robovlms import convert_backbone

        report = convert_backbone(config.robovlms_checkpoint, encoder, folder.backbone)
        folder.claim(config, reading)
        say(f"Took {report.loaded} weights from {config.robovlms_checkpoint}.")
        for what, keys in (("Missing", report.missing), ("Unexpected", report.unexpected)):
            shown = ", ".join(keys[:_KEYS_SHOWN]) + (", ..." if len(keys) > _KEYS_SHOWN else "")
            say(f"{what} keys ({len(keys)}): {shown or 'none'}")
    return Pretrained(name=str(folder.backbone))
