"""Models of the real architectures with a few thousand random weights, and small episodes."""

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from mobile_vla.core.episode import Episode
from mobile_vla.core.settings import merged, overridden
from mobile_vla.training.config import TrainConfig
from mobile_vla.training.presets import PRESETS


def letter_tokenizer(specials=()):
    """One token for each printable ASCII character."""
    names = ["<s>", "<pad>", "</s>", "<unk>", *map(chr, range(33, 127))]
    tokenizer = Tokenizer(models.BPE({name: index for index, name in enumerate(names)}, [], unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(list(specials))
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>", pad_token="<pad>", eos_token="</s>", unk_token="<unk>"
    )


def save_towers(folder):
    torch.manual_seed(0)
    resnet = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], layer_type="basic")
    transformers.ResNetModel(resnet).save_pretrained(folder / "image")
    bert = transformers.BertConfig(
        vocab_size=100, hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32
    )
    transformers.BertModel(bert).save_pretrained(folder / "text")
    letter_tokenizer().save_pretrained(folder / "text")
    save_kosmos2(folder / "kosmos2")
    save_smolvlm(folder / "smolvlm")
    save_siglip(folder / "siglip")


def save_siglip(folder):
    torch.manual_seed(0)
    layers = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = {"vocab_size": 100, "pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2, **layers}
    config = transformers.SiglipConfig(text_config=text, vision_config={"image_size": 32, "patch_size": 8, **layers})
    transformers.SiglipModel(config).save_pretrained(folder)
    letter_tokenizer().save_pretrained(folder)


def save_kosmos2(folder):
    torch.manual_seed(0)
    config = transformers.Kosmos2Config(
        text_config={
            "vocab_size": 120,
            "embed_dim": 64,
            "layers": 2,
            "ffn_dim": 64,
            "attention_heads": 2,
            "init_std": 0.1,
        },
        vision_config={
            "hidden_size": 64,
            "intermediate_size": 64,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "image_size": 28,
            "patch_size": 14,
        },
        latent_query_num=4,
    )
    transformers.Kosmos2ForConditionalGeneration(config).save_pretrained(folder)
    letter_tokenizer(["<image>", "</image>", "<grounding>"]).save_pretrained(folder)


def save_smolvlm(folder):
    torch.manual_seed(0)
    layers = {
        "hidden_size": 64,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "initializer_range": 0.1,
    }
    config = transformers.SmolVLMConfig(
        text_config={"model_type": "llama", "vocab_size": 120, **layers},
        vision_config={"image_size": 32, "patch_size": 8, **layers},
        scale_factor=2,
        image_token_id=119,
        pad_token_id=1,
    )
    transformers.SmolVLMForConditionalGeneration(config).save_pretrained(folder)
    specials = ["<|im_start|>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>"]
    letter_tokenizer(specials).save_pretrained(folder)


def vlm_config(towers, preset, *overrides):
    family, size = ("smolvlm", 32) if preset in ("smolvlm", "navila") else ("kosmos2", 28)
    changes = {
        "model": {
            "encoder": {"backbone": {"name": str(towers / family)}, "image_size": size, "lora": {"rank": 4}},
            "memory": {"hidden_size": 8},
            "head": {"hidden_sizes": [32]},
        },
        "actions": schedule(4, 12),
        "accumulate": 1,
        "corrections": {"rounds": 0},
    }
    if preset == "navila":
        del changes["model"]["memory"], changes["model"]["head"]
    if family == "smolvlm":
        changes["model"]["encoder"] |= {"tower_layers": 2, "decoder_layers": 2}
    return TrainConfig.model_validate(overridden(merged(PRESETS[preset].model_dump(), changes), overrides))


def steps(count):
    return f"actions.min_steps={count}", f"actions.max_steps={count}"


def schedule(steps, batch_size=32, learning_rate=3e-3):
    return {"min_steps": steps, "max_steps": steps, "batch_size": batch_size, "learning_rate": learning_rate}


def grounded_config(towers, *overrides):
    encoder = {
        "image": {"name": str(towers / "image"), "layers": 2, "size": 32},
        "text": {"name": str(towers / "text")},
        "width": 8,
        "feature_size": 16,
    }
    changes = {
        "model": {"encoder": encoder, "memory": {"hidden_size": 8}, "window": 4, "chunk": 2},
        "grounding": schedule(8, 8),
        "actions": schedule(8),
        "corrections": {"rounds": 1, "time_limit_s": 2.0, "schedule": schedule(8)},
    }
    return TrainConfig.model_validate(overridden(merged(TrainConfig().model_dump(), changes), overrides))


def open_vocab_config(towers, *overrides):
    encoder = {"backbone": {"name": str(towers / "siglip")}, "feature_size": 16}
    changes = {
        "model": {"encoder": encoder, "memory": {"hidden_size": 8}, "window": 4, "chunk": 2},
        "inherit": None,
        "grounding": schedule(4, 8),
        "actions": schedule(8),
        "corrections": {"rounds": 0},
    }
    return TrainConfig.model_validate(overridden(merged(PRESETS["open-vocab"].model_dump(), changes), overrides))


def episode(name="one", frames=6, seed=0, **changes):
    """Smooth pictures, so that JPEG barely changes them, and a demonstration that ends with a stop."""
    rng = np.random.default_rng(seed)
    images = [rng.integers(0, 256, (3, 4, 3), np.uint8).repeat(8, 0).repeat(8, 1) for _ in range(frames)]
    actions = np.float32(rng.uniform(0.1, 0.5, (frames, 3)) * [1, 0, -2])
    actions[-1] = 0
    values = {"images": images, "actions": actions, "instruction": "go to the red box", "units": "si", "period_s": 0.4}
    return Episode(name=name, **values | changes)
