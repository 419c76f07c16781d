import base64
import io
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import PIL.Image
import pytest
from cachetools import TTLCache

from mobile_vla import Context, MobileVLAError, Pose, load_policy, read_episodes
from mobile_vla.core.actions import eight_classes
from mobile_vla.evaluation.closed_loop import evaluate_suite
from mobile_vla.serving import sessions
from mobile_vla.sim.suites import Suite
from tests.fakes import ScriptedPolicy, served, steady, until


def png(value=0, size=(8, 8)):
    buffer = io.BytesIO()
    PIL.Image.new("L", size, value).save(buffer, "PNG")
    return buffer.getvalue()


def question(instruction="go", image=None, **more):
    return {"image": base64.b64encode(png() if image is None else image).decode(), "instruction": instruction, **more}


def counting():
    """Its x is the number of frames that the session has had before, and its y the frame's brightness."""
    return ScriptedPolicy(lambda step, rgb, _: (step, int(rgb[0, 0, 0]), 0))


@pytest.fixture
def client():
    with served(counting()) as url, httpx.Client(base_url=url, trust_env=False) as client:
        yield client


def steps_so_far(client, **changes):
    return client.post("/predict", json=question(**changes)).json()["action"][0]


def test_decisions_over_http_equal_the_librarys(tiny_run, simulated):
    local, episode = load_policy(tiny_run), next(read_episodes(simulated))
    with served(local) as url:
        remote = load_policy(url)
        here, there = local.start(episode.instruction), remote.start(episode.instruction)
        for image in episode.images:
            expected, decision = here.step(image), there.step(image, Context(1.0, Pose(1, 2, 3)))
            assert decision == expected and np.array_equal(decision.grounding, expected.grounding)
            PIL.Image.fromarray(image).save(buffer := io.BytesIO(), "PNG")
            legacy = httpx.post(
                f"{url}/predict", json=question(episode.instruction, buffer.getvalue()), trust_env=False
            )
            assert tuple(legacy.json()["action_3d"]) == expected.twist
    assert remote.spec == local.spec


def test_a_served_policys_refusal_is_scored_as_a_local_ones_is(tiny_run):
    local, korean = load_policy(tiny_run), Suite.named("objects", language="ko")
    with served(local) as url:
        here, there = (evaluate_suite(each, korean, episodes=2).summary for each in (local, load_policy(url)))
    assert here == there and there.success_rate == 0


def test_mobile_vlas_contract(client):
    reply = client.post("/predict", json=question(session_id="ignored", unknown=[1])).json()
    assert reply.keys() >= {"action", "action_3d", "latency_ms", "model_name"} and len(reply["action"]) == 2
    assert [
        steps_so_far(client),
        steps_so_far(client, instruction="other"),
        steps_so_far(client, instruction="other"),
    ] == [1, 0, 1]
    assert client.post("/reset").json()["status"] == "success" and steps_so_far(client, instruction="other") == 0
    assert client.get("/health").json().items() >= {"status": "healthy", "model_loaded": True}.items()
    assert (
        client.get("/model/info").json()["units"] == "si" and "/predict" in client.get("/openapi.json").json()["paths"]
    )


def test_two_old_clients_do_not_share_a_history(client):
    steps_so_far(client)
    with httpx.Client(base_url=client.base_url, transport=httpx.HTTPTransport(local_address="127.0.0.2")) as other:
        assert (steps_so_far(other), steps_so_far(client)) == (0, 1)


@pytest.mark.parametrize(
    ("twist", "action"), [((0.5, 0, 0.3), [0, 0]), ((0, 0, -1), [0, 0]), ((0.5, 0, 0.01), [0.5, 0])]
)
def test_a_client_that_cannot_turn_is_not_sent_straight_on(twist, action):
    with served(steady(*twist)) as url:
        reply = httpx.post(f"{url}/predict", json=question(), trust_env=False).json()
    assert (reply["action"], tuple(reply["action_3d"])) == (action, twist)


def test_a_classifier_names_its_class():
    policy = steady(1.15, -1.15, 0)
    policy.spec = policy.spec.model_copy(update={"action_space": eight_classes()})
    with served(policy) as url:
        reply = httpx.post(f"{url}/predict", json=question(), trust_env=False).json()
    assert (reply["predicted_class"], reply["predicted_label"]) == (5, "forward-right")


@pytest.mark.parametrize(
    ("request_options", "status", "cause"),
    [
        ({"json": question("other", b"not a picture")}, 400, "neither JPEG nor PNG"),
        ({"json": question("other", png(size=(200, 200))[:60])}, 400, "cannot be decoded"),
        ({"json": question("other", png(size=(5000, 5000)))}, 400, "5000x5000"),
        ({"json": question() | {"image": "é"}}, 400, "not base64"),
        ({"json": question(" ")}, 400, "instruction is empty"),
        ({"json": question("x" * 501)}, 400, "501 characters"),
        ({"json": question(strategy="guess")}, 422, "strategy"),
        ({"json": {"instruction": "go"}}, 422, "image"),
        ({"content": b"{", "headers": {"Content-Type": "application/json"}}, 422, "JSON"),
        ({"content": bytes(17 * 2**20)}, 413, "16 MiB"),
        ({"content": [bytes(2**20)] * 17}, 413, "16 MiB"),
        ({"json": question("other"), "headers": {"Origin": "http://elsewhere.test"}}, 403, "other origins"),
        (
            {"json": question("other"), "headers": {"Host": "rebound.test", "Origin": "http://rebound.test"}},
            403,
            "localhost",
        ),
    ],
)
def test_a_bad_request_names_its_cause_and_leaves_the_history(client, request_options, status, cause):
    steps_so_far(client)
    reply = client.post("/predict", **request_options)
    assert (reply.status_code, steps_so_far(client)) == (status, 1) and cause in reply.json()["detail"]


def test_a_key_guards_all_but_health(monkeypatch):
    with served(counting(), key="secret") as url, httpx.Client(base_url=url, trust_env=False) as client:
        assert [client.get(path).status_code for path in ("/health", "/model/info", "/v1/spec")] == [200, 403, 403]
        assert client.post("/predict", json=question(), headers={"X-API-Key": "wrong"}).status_code == 403
        with pytest.raises(MobileVLAError, match="VLA_API_KEY"):
            load_policy(url)
        monkeypatch.setenv("VLA_API_KEY", "secret")
        assert load_policy(url).start("go").step(np.zeros((8, 8, 3), np.uint8)).twist == (0, 0, 0)


def test_it_will_not_listen_beyond_loopback_without_a_key(cli, monkeypatch):
    monkeypatch.delenv("VLA_API_KEY", raising=False)
    assert "needs a key" in cli("serve", "no-such-policy", "--host", "0.0.0.0").err


def test_sessions_side_by_side_never_mix(client):
    policy = load_policy(str(client.base_url))

    def drive(number):
        session = policy.start("go")
        return [session.step(np.full((8, 8, 3), number, np.uint8)).twist[:2] for _ in range(20)]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(drive, range(8))) == [[(step, number) for step in range(20)] for number in range(8)]


def test_sessions_expire_and_are_bounded_but_an_old_clients_history_lasts(monkeypatch):
    clock = [0]
    monkeypatch.setattr(sessions, "TTLCache", lambda _, ttl: TTLCache(2, ttl, timer=lambda: clock[0]))
    with served(counting()) as url, httpx.Client(base_url=url, trust_env=False) as client:

        def status(session):
            return client.post(f"/v1/sessions/{session}/step", content=png()).status_code

        steps_so_far(client)
        first, second, third = (
            client.post("/v1/sessions", json={"instruction": "go"}).json()["session_id"] for _ in range(3)
        )
        clock[0] = 400
        assert (status(first), status(second)) == (404, 200)
        clock[0] = 800
        assert (status(second), status(third), steps_so_far(client)) == (200, 404, 1)


def test_a_full_server_refuses_at_once_and_stays_healthy():
    thinking, release = [], threading.Event()
    policy = ScriptedPolicy(
        lambda step, rgb, said: (said == "go" and (thinking.append(1), release.wait()), (0, 0, 0))[1]
    )
    with (
        served(policy, capacity=1) as url,
        httpx.Client(base_url=url, trust_env=False) as client,
        ThreadPoolExecutor() as pool,
    ):
        first = pool.submit(client.post, "/predict", json=question())
        until(lambda: thinking)
        statuses = (
            client.post("/v1/sessions", json={"instruction": "go"}).status_code,
            client.get("/health").status_code,
        )
        release.set()
        assert statuses == (503, 200) and first.result().status_code == 200
