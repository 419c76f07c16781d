"""The model that a run starts from: its pretrained parts pinned, and fitted to what the data can teach."""

from mobile_vla.core.progress import say
from mobile_vla.models.config import GroundedConfig, ModelConfig, Pretrained, VlmConfig
from mobile_vla.models.hub import pinned
from mobile_vla.training.config import TrainConfig
from mobile_vla.training.corpus import Corpus
from mobile_vla.training.phases import learns_maps_first
from mobile_vla.training.run_folder import RunFolder

_KEYS_SHOWN = 12


def starting_model(config: TrainConfig, corpus: Corpus, folder: RunFolder) -> ModelConfig:
    encoder = config.model.encoder
    if isinstance(encoder, GroundedConfig):
        glance = encoder.glance or not learns_maps_first(config, corpus)
        encoder = encoder.model_copy(
            update={"image": pinned(encoder.image), "text": pinned(encoder.text), "glance": glance}
        )
    else:
        # A map that no mask has taught would be shown to people as if it meant something.
        taught = config.mask_weight > 0 and any(record.things is not None for record in corpus.records)
        backbone = pinned(_backbone(config, encoder, corpus, folder))
        encoder = encoder.model_copy(update={"backbone": backbone, "grounding_map": encoder.grounding_map and taught})
    return config.model.model_copy(update={"encoder": encoder})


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
