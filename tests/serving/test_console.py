import contextlib
import shutil
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from mobile_vla import load_policy, read_episodes
from mobile_vla.control.loop import ControlLoop
from mobile_vla.control.profiles import PROFILES
from mobile_vla.control.safety import Limits
from mobile_vla.control.station import Station
from mobile_vla.core.motion import STOP
from mobile_vla.locomotion.bases import base_named
from mobile_vla.serving.console import routes
from mobile_vla.sim.live import LiveBase
from mobile_vla.sim.staging import stage
from mobile_vla.sim.suites import Suite
from mobile_vla.training.trainer import train
from tests import tiny
from tests.fakes import served, steady, until
from tests.mapping_policy import CAMERA, MappingPolicy

SPIN = steady(0, 0, 0.5)
expect.set_options(timeout=90_000)


@contextlib.contextmanager
def console(policy, out, key=None):
    robot, sent = LiveBase(stage("go to the red box"), base_named("diff"), Suite.named("objects")), [STOP]
    real_move = robot.move
    robot.move = lambda twist: (sent.append(twist), real_move(twist))
    station = Station(ControlLoop(robot, policy, PROFILES["diff"], Limits(reply_s=30)), out, robot)
    with contextlib.closing(station), served(policy, station=station, key=key) as url:
        yield SimpleNamespace(url=url, socket=url.replace("http", "ws") + "/console", sent=sent, station=station)


@pytest.fixture
def page(monkeypatch):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    # A browser on a busy test machine can be silent for longer than a robot should put up with.
    monkeypatch.setattr(routes, "_SILENCE_S", 30)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


def test_an_operator_instructs_stops_and_records_an_episode_that_trains(page, tmp_path, towers, fp32):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    with console(load_policy("default"), tmp_path) as running:
        page.goto(running.url)
        expect(page.locator("#room")).to_contain_text("red box")
        page.get_by_label("Instruction").fill("go to the red box")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text("Verdict: arrived")
        expect(page.locator("#map")).to_be_visible()
        expect(page.locator("#decisions tr").first).to_contain_text("arrived")

        page.get_by_role("button", name="STOP").click()
        page.get_by_role("button", name="Go").click()
        expect(page.get_by_role("status")).to_contain_text("Release it first")
        page.get_by_role("button", name="Release").click()

        page.get_by_label("Instruction").fill("<b>turn</b> left")
        page.get_by_role("button", name="Record").click()
        page.keyboard.down("a")
        until(lambda: page.wait_for_timeout(50) or len(running.station.hand.log or ()) >= 7)
        page.keyboard.up("a")
        until(lambda: page.wait_for_timeout(50) or running.sent[-1] == STOP)
        page.get_by_role("button", name="Finish").click()
        expect(page.get_by_role("status")).to_contain_text("Saved")
    assert all(url.startswith((running.url, "data:")) for url in asked)
    (episode,) = read_episodes(tmp_path / "demonstrations")
    assert (episode.instruction, episode.actions[0].tolist(), episode.actions[-1].tolist()) == (
        "<b>turn</b> left",
        [0, 0, 1],
        [0, 0, 0],
    )
    assert load_policy(train(tiny.grounded_config(towers), [episode], tmp_path / "run", fp32)).spec.axes == (
        "angular_z",
    )


@pytest.mark.parametrize("ending", ["stop button", "closed tab", "closed tab, by hand"])
def test_the_robot_stops_in_mid_run(page, tmp_path, ending):
    with console(SPIN, tmp_path) as running:
        page.goto(running.url)
        expect(page.get_by_role("status")).to_have_text("Ready.")
        if "by hand" in ending:
            page.keyboard.down("ArrowLeft")
        else:
            page.get_by_label("Instruction").fill("spin")
            page.keyboard.press("Enter")
        until(lambda: running.sent[-1] != STOP)
        page.get_by_role("button", name="STOP").click() if ending == "stop button" else page.close()
        until(lambda: running.sent[-1] == STOP and running.station.instruction is None, 20)
        assert running.station.loop.emergency.engaged == (ending == "stop button")


def test_a_page_that_falls_silent_ends_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(routes, "_SILENCE_S", 30)
    with console(SPIN, tmp_path) as running, connect(running.socket, proxy=None, max_queue=None) as socket:
        socket.send("")
        socket.send('{"kind": "instruct", "text": "spin"}')
        until(lambda: running.sent[-1] != STOP)
        monkeypatch.undo()
        socket.send('{"kind": "steer"}')
        until(lambda: "cancelled" in running.station.message, 20)
        assert running.sent[-1] == STOP


def test_another_origin_a_wrong_key_and_a_second_operator_are_refused(tmp_path):
    def greet(socket, key):
        socket.send(key)
        return socket.recv()

    with console(SPIN, tmp_path, key="secret") as running:
        with pytest.raises(InvalidStatus, match="403"):
            connect(running.socket, origin="http://elsewhere.test", proxy=None)
        with (
            pytest.raises(ConnectionClosed, match="key is missing or wrong"),
            connect(running.socket, proxy=None) as socket,
        ):
            greet(socket, "guess")
        with (
            connect(running.socket, proxy=None, max_queue=None) as first,
            connect(running.socket, proxy=None) as second,
        ):
            greet(first, "secret")
            with pytest.raises(ConnectionClosed, match="Another tab"):
                greet(second, "secret")


def test_the_page_shows_the_map_and_what_the_policy_is_doing(page, tmp_path):
    robot = LiveBase(stage("go to the red box"), base_named("diff"), Suite.named("objects"))
    policy, profile = MappingPolicy(), PROFILES["diff"].model_copy(update={"camera": CAMERA})
    station = Station(ControlLoop(robot, policy, profile, Limits(reply_s=30)), tmp_path, robot)
    with contextlib.closing(station), served(policy, station=station) as url:
        page.goto(url)
        expect(page.locator("#room")).to_contain_text("red box")
        expect(page.locator("#world")).to_be_hidden()
        page.get_by_label("Instruction").fill("go to the sofa")
        page.keyboard.press("Enter")
        expect(page.locator("#label")).to_have_text("going to the sofa")
        expect(page.locator("#world")).to_have_js_property("naturalWidth", 440)
        expect(page.get_by_text("Green is free floor")).to_be_visible()
