import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from onnxruntime import InferenceSession

from mobile_vla import MobileVLAError, load_policy
from mobile_vla.core.images import squash
from mobile_vla.data.reading import Recordings
from mobile_vla.evaluation.probes import probes_for
from mobile_vla.evaluation.sensitivity import Probe
from mobile_vla.evaluation.speed.yardsticks import time_stock
from mobile_vla.runtime import graphs
from mobile_vla.training import export
from mobile_vla.training.export import Agreement, Disagreement, export_policy
from mobile_vla.training.quantisation import quantise
from mobile_vla.training.trainer import train
from tests import tiny

FRAMES = [*tiny.episode(frames=6, seed=7).images, np.zeros((9, 9, 3), np.uint8), np.full((9, 9, 3), 77, np.uint8)]
PROBES = [Probe(tiny.episode(seed=seed).images, ("go to the red box",)) for seed in range(2)]


def assert_decides_alike(source, copy, tolerance):
    """Under instructions shorter and longer than the one with which the graphs were traced."""
    for instruction in ("x", "pass the obstacle on the left, then go to the green cone"):
        ours, theirs = source.start(instruction), copy.start(instruction)
        for frame in FRAMES:
            expected, got = ours.step(frame), theirs.step(frame)
            assert np.allclose(got.chunk, expected.chunk, atol=tolerance) and got.label == expected.label
            assert got.confidence == pytest.approx(expected.confidence, abs=tolerance)
            assert got.grounding == pytest.approx(expected.grounding, abs=tolerance)


@pytest.fixture(scope="module")
def folder(tiny_run, tmp_path_factory):
    out = tmp_path_factory.mktemp("exported")
    probes, source = probes_for(tiny_run, None, 16)
    assert "run kept" in source
    export_policy(tiny_run, out, probes)
    return out


def test_an_export_decides_as_its_checkpoint(tiny_run, folder):
    source, copy = load_policy(tiny_run, precision="fp32"), load_policy(folder)
    assert copy.spec == source.spec and copy.device == "CPUExecutionProvider"
    assert_decides_alike(source, copy, 1e-4)


def test_an_export_needs_no_torch_and_names_no_path_of_this_machine(folder, towers):
    script = (
        "import sys; sys.modules.update(torch=None, transformers=None, mujoco=None, onnx=None)\n"
        "import mobile_vla, numpy\n"
        "print(mobile_vla.load_policy(sys.argv[1]).start('go').step(numpy.zeros((9, 9, 3), 'uint8')).duration)"
    )
    assert subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True).stdout == "0.4\n"
    for path in folder.iterdir():
        assert str(towers).encode() not in path.read_bytes() and b"site-packages" not in path.read_bytes()


def test_a_vlm_with_its_instruction_first_exports(towers, simulated, fp32, tmp_path):
    config = tiny.vlm_config(towers, "smolvlm", "model.encoder.decoder_layers=1")
    run = train(config, Recordings([simulated / "detour", simulated / "objects"]), tmp_path / "run", fp32)
    export_policy(run, tmp_path / "out", PROBES)
    assert_decides_alike(load_policy(run, precision="fp32"), load_policy(tmp_path / "out"), 1e-4)


def test_kosmos2_exports_in_int8_with_its_adapters_merged(towers, fp32, tmp_path, monkeypatch):
    changes = "model.encoder.decoder_layers=1", "model.memory.layers=1", "model.head.table=steering"
    episodes = [tiny.episode(str(seed), 3, seed) for seed in range(2)]
    run = train(tiny.vlm_config(towers, "kosmos2-classes", *changes), episodes, tmp_path / "run", fp32)
    monkeypatch.setattr("mobile_vla.training.quantisation._FEWEST_WEIGHTS", 64 * 64)
    agreement = export_policy(run, tmp_path / "out", PROBES, int8=True)
    assert 1e-6 < agreement.mean < 0.02 and b"MatMulInteger" in (tmp_path / "out/follow.onnx").read_bytes()
    assert len({path.stat().st_mode for path in (tmp_path / "out").iterdir()}) == 1
    assert not any(b"lora" in path.read_bytes() for path in (tmp_path / "out").glob("*.onnx"))
    assert load_policy(tmp_path / "out").start("go on and on, a long way").step(FRAMES[0]).confidence > 0

    monkeypatch.setattr(
        export,
        "_write_graphs",
        lambda policy, out: shutil.copytree(
            tmp_path / "out", out, ignore=shutil.ignore_patterns("export.json"), dirs_exist_ok=True
        ),
    )
    with pytest.raises(Disagreement, match="Nothing was written"):
        export_policy(run, tmp_path / "passed off as fp32", PROBES)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "run"]


def test_the_towers_convolutions_run_in_integers(folder, tmp_path):
    frames = [squash(image, (32, 32))[None] for probe in PROBES for image in probe.images]
    quantise(folder / "see.onnx", tmp_path / "see.onnx", [], frames)
    exact, rough = (
        InferenceSession(each / "see.onnx").run(None, {"frame": frames[0]})[0] for each in (folder, tmp_path)
    )
    assert 0 < np.abs(rough - exact)[..., :24].max() < 0.1 * np.abs(exact[..., :24]).max()


def test_an_export_that_never_arrives_disagrees_however_rare_arrivals_are():
    source = np.zeros((100, 4))
    source[-1, -1] = 0.99
    assert Agreement.between(source, source * 0.9).is_close(int8=True)
    assert not Agreement.between(source, source * 0).is_close(int8=True)


def test_the_stock_model_is_transformers_own(towers):
    stock = time_stock(transformers.AutoConfig.from_pretrained(towers / "kosmos2"))
    theirs = transformers.Kosmos2ForConditionalGeneration.from_pretrained(towers / "kosmos2")
    assert stock.parameters == theirs.num_parameters()


def test_a_gpu_provider_is_preferred_where_there_is_one(monkeypatch):
    present = ["CUDAExecutionProvider", "CPUExecutionProvider", "TensorrtExecutionProvider"]
    monkeypatch.setattr(graphs.onnxruntime, "get_available_providers", lambda: present)
    assert graphs.providers_for("cuda:1") == [
        (present[2], {"device_id": 1}),
        (present[0], {"device_id": 1}),
        present[1],
    ]
    assert graphs.providers_for("cpu") == [present[1]]


@pytest.mark.skipif(torch.cuda.is_available(), reason="There is a GPU")
def test_asking_for_a_gpu_that_is_not_there_is_an_error(folder):
    with pytest.raises(MobileVLAError, match="onnxruntime-gpu"):
        load_policy(folder, "cuda")


@pytest.mark.parametrize("name", ["see.onnx", "follow.onnx.data", "tokenizer.json", "export.json"])
def test_a_damaged_export_is_refused(folder, tmp_path, name):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / name).write_bytes((folder / name).read_bytes()[:100])
    with pytest.raises(MobileVLAError, match="again"):
        load_policy(copy)


@pytest.mark.parametrize("fault", ["zeroed", "missing", "no manifest", "resized"])
def test_an_export_that_would_load_and_then_go_wrong_is_refused(folder, tmp_path, fault):
    copy = shutil.copytree(folder, tmp_path / "copy")
    weights, manifest = copy / "follow.onnx.data", copy / "export.json"
    if fault == "zeroed":
        weights.write_bytes(bytes(weights.stat().st_size))
    elif fault == "resized":
        values = json.loads(manifest.read_text())
        manifest.write_text(json.dumps(values | {"spec": values["spec"] | {"image_size": [64, 64]}}))
    else:
        (weights if fault == "missing" else manifest).unlink()
    with pytest.raises(MobileVLAError, match=r"(follow.onnx.data|export.json).*Copy it again"):
        load_policy(copy)


def test_bench_reports_each_stage_and_the_export_takes_less_memory(cli, folder, tiny_run):
    result = json.loads(
        cli("bench", folder, tiny_run, "--no-baseline", "--steps", 5, "--precision", "fp32", "--json").out
    )
    export_cost, checkpoint_cost = result["policies"]
    assert list(export_cost["stages"]) == ["decode", "prepare", "see", "follow", "decide"] and result["stock"] is None
    assert export_cost["step_gflop"] == checkpoint_cost["step_gflop"] > 0
    assert export_cost["peak_memory_mb"] < checkpoint_cost["peak_memory_mb"]


def test_export_refuses_a_used_folder_and_an_export(cli, folder, tiny_run):
    assert "already holds" in cli("export", tiny_run, "--out", folder).err
    assert "checkpoint that it came from" in cli("export", folder, "--out", "new").err
