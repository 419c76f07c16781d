import numpy as np
import pytest
import torch
import transformers

from mobile_vla import load_policy
from mobile_vla.core.errors import InputError
from mobile_vla.models.compute import Compute
from mobile_vla.models.network import build_encoder
from mobile_vla.models.vlm.encoder import ACTION
from mobile_vla.models.vlm.eyes import IMAGE, PADDING
from mobile_vla.training.trainer import train
from tests import tiny

FRAME = np.random.default_rng(0).integers(0, 256, (28, 28, 3), np.uint8)


def encoder_of(towers, compute, preset, *overrides):
    return build_encoder(tiny.vlm_config(towers, preset, *overrides).model, compute).eval()


def features(encoder, frames, sentences):
    with torch.no_grad():
        return encoder(encoder.survey(encoder.see(torch.tensor(np.stack(frames)))), encoder.read(sentences)).feature


def feature_of_token(encoder, token, frame, sentence):
    """With an ordinary token's embedding as the action token, transformers' own forward pass can be compared."""
    encoder.action_token.data = encoder.backbone.decoder.embed_tokens.weight[token].clone()
    return features(encoder, [frame], [sentence])[0]


@pytest.mark.parametrize(
    "prompt", ["<grounding>An image of a robot {instruction}", "<grounding>Instruction: {instruction}. Action:"]
)
def test_kosmos2_agrees_with_transformers_processor_and_model(towers, fp32, prompt):
    encoder = encoder_of(towers, fp32, "kosmos2-regression", f"model.encoder.prompt='{prompt}'")
    tokenizer = transformers.AutoTokenizer.from_pretrained(towers / "kosmos2")
    pictures = transformers.CLIPImageProcessorPil(size={"shortest_edge": 28}, crop_size=28)
    text = prompt.format(instruction="go left") + " z"
    theirs = transformers.Kosmos2Processor(pictures, tokenizer)(
        images=FRAME, text=text, num_image_tokens=4, return_tensors="pt"
    )
    ids, is_image = theirs["input_ids"][0], theirs["image_embeds_position_mask"][0].bool()

    ours = encoder.read(["go left"])[0]
    assert ours[ours != PADDING].tolist() == [
        *ids.masked_fill(is_image, IMAGE)[:-1].tolist(),
        ACTION,
        tokenizer.eos_token_id,
    ]
    expected = transformers.AutoModel.from_pretrained(towers / "kosmos2")(**theirs).last_hidden_state[0, -1]
    assert torch.allclose(feature_of_token(encoder, ids[-1], FRAME, "go left"), expected, atol=1e-3)


def test_smolvlm_agrees_with_transformers_model(towers, fp32):
    encoder, frame = (
        encoder_of(towers, fp32, "smolvlm", "model.encoder={projector: frozen, chat: true}"),
        np.pad(FRAME, ((2, 2), (2, 2), (0, 0))),
    )
    ours = encoder.read(["go left"])[0]
    ids = ours[ours != PADDING][:-1].masked_fill(ours[ours != PADDING][:-1] == IMAGE, 119)
    ids[-1] = 50
    pixels = torch.tensor(frame).permute(2, 0, 1)[None, None] / 127.5 - 1
    hidden = transformers.AutoModel.from_pretrained(towers / "smolvlm")(
        input_ids=ids[None], pixel_values=pixels
    ).last_hidden_state
    assert torch.allclose(
        feature_of_token(encoder, 50, frame, "go left"), torch.nn.functional.layer_norm(hidden[0, -1], (64,)), atol=1e-3
    )


@pytest.mark.parametrize("first", ["true", "false"])
@pytest.mark.parametrize("resampler", ["null", "3"])
def test_the_feature_depends_on_picture_and_words_and_not_on_the_batch(towers, fp32, first, resampler):
    changes = f"model.encoder.instruction_first={first}", f"model.encoder.resampler_tokens={resampler}"
    encoder = encoder_of(towers, fp32, "kosmos2-regression", *changes)
    left, right, blank, _ = features(
        encoder, [FRAME, FRAME, 0 * FRAME, FRAME], ["go left", "go rite", "go left", "<image> " * 20]
    )
    assert (left - right).abs().max() > 0.01 and (left - blank).abs().max() > 0.01
    assert torch.allclose(left, features(encoder, [FRAME], ["go left"])[0], atol=1e-4)


def test_sharing_an_instruction_binding_it_and_decoding_it_whole_all_agree(towers, fp32):
    encoder, sentences = encoder_of(towers, fp32, "smolvlm"), ["go left", "go left", "go to the red box"]
    frames = np.random.default_rng(0).integers(0, 256, (3, 32, 32, 3), np.uint8)
    shared = features(encoder, frames, sentences)
    bound = encoder.bind(torch.tensor([encoder.wording.ids(sentences[0])]))
    followed = encoder.follow(encoder.survey(encoder.see(torch.tensor(frames[:1]))), *bound).feature
    encoder._config = encoder._config.model_copy(update={"gradient_checkpointing": True})
    assert torch.allclose(shared, features(encoder, frames, sentences), atol=1e-4)
    assert torch.allclose(shared[:1], followed, atol=1e-4)


def test_an_override_fixes_the_instruction(towers, fp32):
    rows = encoder_of(towers, fp32, "kosmos2-classes", "model.encoder.instruction_override=park").read(
        ["left", "right"]
    )
    assert torch.equal(rows[0], rows[1]) and torch.equal(
        rows[:1], encoder_of(towers, fp32, "kosmos2-classes").read(["park"])
    )


def test_lora_is_on_every_linear_layer_and_frozen_means_none(towers, fp32):
    linear = sum(
        isinstance(each, torch.nn.Linear)
        for each in transformers.AutoModel.from_pretrained(towers / "kosmos2").modules()
    )
    adapted = encoder_of(towers, fp32, "kosmos2-regression").parts()
    assert sum(len(adapted[part]) for part in ("vision", "survey", "language")) == 2 * linear
    frozen = encoder_of(
        towers, fp32, "kosmos2-regression", "model.encoder={tower: frozen, projector: frozen, decoder: frozen}"
    )
    assert [part for part, weights in frozen.parts().items() if weights] == ["control"]


@pytest.mark.parametrize("preset", ["smolvlm", "kosmos2-regression"])
@pytest.mark.parametrize(("precision", "bits"), [("bf16", "null"), ("fp16", "null"), ("fp32", "8"), ("bf16", "4")])
def test_it_trains_in_half_precision_and_on_quantised_weights(towers, tmp_path, preset, precision, bits):
    config = tiny.vlm_config(towers, preset, f"model.encoder.bits={bits}", *tiny.steps(2))
    train(config, [tiny.episode(str(seed), 3, seed) for seed in range(2)], tmp_path, Compute.choose("cpu", precision))
    policy = load_policy(tmp_path, "cpu", precision)
    kinds = {type(module).__name__ for module in policy.network.modules()}
    assert ("Linear8bitLt" in kinds, "Linear4bit" in kinds) == (bits == "8", bits == "4")
    assert all(
        weight.any()
        for name, weight in policy.network.trained_weights().items()
        if "lora_B" in name and "layers.0." in name
    )
    attention = policy.attention(FRAME, "go left")
    assert 0.8 < attention.image.sum() + sum(share for _, share in attention.text) <= 1.01
    assert policy.start("go").step(FRAME).grounding is None


def test_more_layers_than_the_model_has_are_refused(towers, fp32):
    with pytest.raises(InputError, match="asks for 99, and the model has 2"):
        encoder_of(towers, fp32, "smolvlm", "model.encoder.decoder_layers=99")
