from dataclasses import replace

import numpy as np
import PIL.ImageColor
import pytest
import torch
import transformers

from mobile_vla import load_policy
from mobile_vla.core.errors import InputError, UnreadableInstruction
from mobile_vla.data.reading import Recordings
from mobile_vla.evaluation.sensitivity import Probe
from mobile_vla.models.config import Pretrained
from mobile_vla.models.open_vocab.hues import HUES, hue_shares
from mobile_vla.models.open_vocab.patch_meanings import PatchMeanings
from mobile_vla.training.export import export_policy
from mobile_vla.training.trainer import train
from tests import tiny


@pytest.fixture(scope="module")
def run(tmp_path_factory, towers, simulated, fp32):
    return train(
        tiny.open_vocab_config(towers), Recordings([simulated / "objects"]), tmp_path_factory.mktemp("run"), fp32
    )


@torch.no_grad()
def test_patches_and_phrases_mean_what_transformers_own_model_says(towers):
    ours = PatchMeanings(Pretrained(name=str(towers / "siglip")), torch.float32)
    theirs = transformers.SiglipModel.from_pretrained(towers / "siglip")
    frame = torch.randint(256, (1, 32, 32, 3), generator=torch.Generator().manual_seed(0), dtype=torch.uint8)
    tokens = theirs.vision_model((frame.permute(0, 3, 1, 2) / 255 - 0.5) / 0.5).last_hidden_state
    alone = theirs.vision_model.head(tokens[0, :, None])
    assert torch.cosine_similarity(ours.patches(frame)[0], alone).min() > 0.9999
    ids = tiny.letter_tokenizer()(["a sofa"], padding="max_length", max_length=64, return_tensors="pt").input_ids
    assert torch.cosine_similarity(ours.phrases(["a sofa"]), theirs.text_model(ids).pooler_output) > 0.9999


def test_only_the_named_thing_counts(run):
    policy, frame = load_policy(run, precision="fp32"), tiny.episode().images[0]
    sofa, worded, other = (
        policy.start(each).step(frame).grounding for each in ("go to the sofa", "Please find a sofa!", "go to the sink")
    )
    assert np.array_equal(sofa, worded) and not np.array_equal(sofa, other)
    assert policy.start("stop").step(frame).done


@torch.no_grad()
def test_a_negative_sign_mirrors_what_the_controller_sees_and_not_the_map_that_is_shown(run):
    policy = load_policy(run, precision="fp32")
    encoder, steered = policy.network.encoder, []
    steer = encoder.steer
    encoder.steer = lambda *maps: steered.append(maps) or steer(*maps)
    seen, (text, sign) = policy.see(tiny.episode().images[0].repeat(2, 0)[:32]), policy.bind("find a sofa")
    (_, plain), (_, mirrored) = policy.follow(seen, (text, sign)), policy.follow(seen, (text, -sign))
    assert policy.spec.either_way and np.array_equal(plain, mirrored)
    assert all(torch.equal(steered[0][each], steered[1][each].flip(-1)) for each in range(3))


def test_its_export_decides_and_refuses_alike(run, tmp_path):
    export_policy(run, tmp_path / "out", [Probe(tiny.episode().images, ("go to the red box",))])
    source, copy = load_policy(run, precision="fp32"), load_policy(tmp_path / "out")
    for sentence in ("a tv", "go to the blue thing", "find the big green coffee machine"):
        ours, theirs = (each.start(sentence).step(tiny.episode().images[0]) for each in (source, copy))
        assert np.allclose(ours.chunk, theirs.chunk, atol=1e-4) and np.allclose(
            ours.grounding, theirs.grounding, atol=1e-4
        )
    for sentence in ("go forward", "소파로 가"):
        with pytest.raises(UnreadableInstruction):
            copy.start(sentence)


def test_it_trains_on_the_bare_names_that_the_simulator_says(towers, simulated, tmp_path, fp32):
    def curt(episode):
        driven, wrong, *others = episode.lessons
        bare = (replace(each, instruction=each.target.kind or each.instruction) for each in others)
        return replace(episode, lessons=(driven, wrong, *bare))

    trained = train(tiny.open_vocab_config(towers), [*map(curt, Recordings([simulated / "objects"]))], tmp_path, fp32)
    with pytest.raises(UnreadableInstruction):
        load_policy(trained).start("cup")


def test_recordings_without_masks_are_sent_to_adapt(towers, tmp_path, fp32):
    with pytest.raises(InputError, match="adapt open-vocab"):
        train(tiny.open_vocab_config(towers), [tiny.episode(str(n), seed=n) for n in range(4)], tmp_path, fp32)


@pytest.mark.parametrize(
    ("name", "hue"),
    [
        ("red", "red"),
        ("darkorange", "orange"),
        ("gold", "yellow"),
        ("forestgreen", "green"),
        ("royalblue", "blue"),
        ("darkviolet", "purple"),
        ("black", None),
        ("silver", None),
        ("white", None),
    ],
)
def test_a_colour_of_the_web_has_the_hue_of_its_name_just_where_it_is(name, hue):
    frame = torch.full((1, 16, 16, 3), 128, dtype=torch.uint8)
    frame[0, :8, 8:] = torch.tensor(PIL.ImageColor.getrgb(name))
    expected = torch.zeros(len(HUES), 2, 2)
    expected[:, 0, 1] = torch.tensor([each == hue for each in HUES])
    assert torch.allclose(hue_shares(frame, 2)[0], expected, atol=0.01)
