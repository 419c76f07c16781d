import base64
import json
from dataclasses import replace

import cv2
import httpx
import numpy as np
import pytest

from mobile_vla import Body, Camera, Context, Intrinsics, Pose, Twist, load_policy
from tests.fakes import served, steady
from tests.mapping_policy import MappingPolicy

RGB = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
LENS = Intrinsics(fx=50, fy=50, cx=32, cy=24, width=64, height=48)
CAMERA = {"fov_deg": 80, "height_m": 0.4}


def png(array):
    return base64.b64encode(cv2.imencode(".png", array)[1]).decode()


@pytest.fixture(scope="module")
def server():
    policy = MappingPolicy()
    with served(policy) as url, httpx.Client(base_url=url, trust_env=False) as client:
        assert len(policy.given) == 1, "the warm-up must reach the policy"
        session = client.post("/v1/sessions", json={"instruction": "go"}).json()["session_id"]
        yield policy, url, lambda **request: client.post(f"/v1/sessions/{session}/step", **request)


@pytest.mark.parametrize(
    "depth", [None, np.linspace(0.3, 5, 24 * 32, dtype="f4").reshape(24, 32), np.full((48, 64), 1.5, "f4")]
)
def test_a_remote_policy_gets_the_whole_frame_and_context_and_gives_the_whole_decision(server, depth):
    policy, url, _ = server
    camera = Camera(intrinsics=LENS, height_m=0.3, distortion=(-0.1, 0.01, 0, 0))
    scan = None if depth is None else np.array([[1.1, -2.2]], "f4")
    context = Context(1.0, Pose(1, 2, 3), Twist(0.1), Pose(1), None, 0.1, camera, scan, depth, Body(radius_m=0.3), True)
    remote = load_policy(url)
    there = remote.start("go").step(RGB, context)
    rgb, given = policy.given[-1]
    assert remote.spec == policy.spec and np.array_equal(rgb, RGB) and given == replace(context, aspect=4 / 3)
    assert np.array_equal(given.depth, depth) and np.array_equal(given.scan, scan)
    here = policy.step(RGB, context)
    assert there == here and np.array_equal(there.floor, here.floor)
    assert np.array_equal(there.map.cells, here.map.cells)
    assert vars(there.map) | {"cells": None} == vars(here.map) | {"cells": None}


def test_any_client_can_send_depth_as_a_png_and_a_camera_in_the_header(server):
    policy, _, step = server
    context = {"camera": CAMERA, "depth": png(np.full((48, 64), 2500, np.uint16)), "scan": [[1, 0]]}
    assert step(json={"image": png(RGB), "context": context}).json()["map"]["candidates"][0]["state"] == "confirmed"
    assert (policy.given[-1][1].depth == 2.5).all()
    assert step(content=base64.b64decode(png(RGB)), headers={"X-Context": json.dumps({"camera": CAMERA})}).is_success


@pytest.mark.parametrize(
    ("context", "cause"),
    [
        ({"camera": None}, "needs a camera"),
        ({"camera": {"fov_deg": 400, "height_m": 1}}, "400 degrees"),
        ({"depth": png(np.ones((64, 48), np.uint16))}, "same view"),
        ({"depth": png(RGB)}, "16 bits"),
        ({"depth": "?"}, "base64"),
        ({"depth": {"rows": 3, "columns": 4, "values": "AAAA"}}, "3 bytes"),
        ({"scan": [1, 2, 3]}, "scan"),
    ],
)
def test_a_context_that_cannot_be_used_gets_its_cause(server, context, cause):
    reply = server[2](json={"image": png(RGB), "context": {"camera": CAMERA} | context})
    assert reply.status_code == 400 and cause in reply.json()["detail"]


def test_predict_says_that_it_cannot_carry_a_camera_and_the_schemas_are_whole(server):
    with httpx.Client(base_url=server[1], trust_env=False) as client:
        assert "/v1/sessions" in client.post("/predict", json={"image": png(RGB), "instruction": "go"}).json()["detail"]
        described = client.get("/openapi.json")
    schemas = described.json()["components"]["schemas"]
    assert "needs_camera" in schemas["PolicySpec"]["properties"]
    assert {part.split('"')[0] for part in described.text.split("#/components/schemas/")[1:]} <= schemas.keys()


def test_a_learned_policys_spec_has_only_the_keys_that_earlier_clients_accept():
    with served(steady(0, 0, 0)) as url:
        keys = " ".join(httpx.get(f"{url}/v1/spec", trust_env=False).json())
        load_policy(url).start("go").step(RGB, Context(depth=np.ones((48, 64))))
    assert keys == "units control_period_s action_space image_size commands languages search_turns either_way"
