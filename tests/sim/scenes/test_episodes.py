import numpy as np
import pytest

from mobile_vla.core.errors import InputError
from mobile_vla.core.naming import named_in
from mobile_vla.evaluation.closed_loop import evaluate_suite
from mobile_vla.sim.appearance import COLOURS
from mobile_vla.sim.scenes import suite as suites
from mobile_vla.sim.scenes.episodes import draw_episode, read_episodes, write_episodes
from mobile_vla.sim.scenes.names import absent_names, sentence_for
from mobile_vla.sim.scenes.sources import SceneFile
from mobile_vla.sim.scenes.suite import STORED_LISTS, SceneSuite
from tests.sim import flat

LISTS = sorted(STORED_LISTS.glob("*.json"))


def test_goals_are_low_large_furniture_and_starts_are_some_way_off(tmp_path):
    source = SceneFile(flat.write_mjcf(tmp_path))
    episodes = [draw_episode(source, 0, number) for number in range(20)]
    assert {each.goal for each in episodes} == {"sofa", "coffee table", "refrigerator"}
    assert all(1.5 <= each.shortest_m <= 12 and each.wrong_goal != each.goal for each in episodes)
    assert draw_episode(source, 0, 0) == episodes[0] != draw_episode(source, 1, 0)


def test_every_sentence_names_its_goal():
    rng, names = np.random.default_rng(0), {each.goal for path in LISTS for each in read_episodes(path)}
    for name in sorted({*names, *absent_names([])}):
        assert {named_in(sentence_for(name, rng), COLOURS).kind for _ in range(50)} == {name}


def test_nothing_is_called_absent_that_has_a_near_kind_in_the_scene():
    lacking = absent_names(["armchair", "bunk bed", "fridge", "flowers", "shower"])
    assert "piano" in lacking and not {"sofa", "bed", "refrigerator", "plant", "bathtub", "ladder"} & set(lacking)


@pytest.mark.parametrize("change", [{}, {"fingerprint": "0"}, {"start": (4.0, 1.0, 0.0)}, {"shortest_m": 20.0}])
def test_a_stored_list_is_used_only_if_it_fits_its_scene(tmp_path, monkeypatch, capsys, change):
    monkeypatch.setattr(suites, "STORED_LISTS", tmp_path / "lists")
    suite = SceneSuite.of([flat.write_mjcf(tmp_path)])
    stored = draw_episode(suite.scenes[0], 7, 7)
    write_episodes([stored.model_copy(update=change)], tmp_path / "lists" / "flat.json")
    assert (suite.world("evaluation", 0, 0).noise_seed == stored.seed) == (not change)
    assert ("another version" in capsys.readouterr().err) == bool(change)


def test_a_list_of_other_homes_is_refused(tmp_path, monkeypatch):
    stale = read_episodes(STORED_LISTS / "homes.json")[0].model_copy(update={"fingerprint": "0"})
    monkeypatch.setattr(suites, "STORED_LISTS", tmp_path)
    write_episodes([stale], tmp_path / "homes.json")
    with pytest.raises(InputError, match="make_episodes"):
        SceneSuite().world("evaluation", 0, 0)


@pytest.mark.parametrize("name", [path.stem for path in LISTS if path.stem != "homes"])
def test_the_expert_arrives_in_each_shared_scene(recordings, name):
    assert evaluate_suite(None, SceneSuite.of([recordings / "scenes" / name]), episodes=3).summary.success_rate == 1


def test_the_stored_homes_are_those_that_the_generator_makes():
    stored, suite = read_episodes(STORED_LISTS / "homes.json"), SceneSuite()
    for episode in (0, 99):
        source, number = suite.place_of(0, episode)
        assert draw_episode(source, 0, number) == stored[episode], "Run: python benchmarks/make_episodes.py homes"
