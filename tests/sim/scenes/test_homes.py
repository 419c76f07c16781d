import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobile_vla import MobileVLAError
from mobile_vla.sim.scenes.furniture import FOLDER_VARIABLE, furniture_folder
from mobile_vla.sim.scenes.homes.categories import EVALUATION_ONLY, models_by_category
from mobile_vla.sim.scenes.homes.floor_plan import draw_floor_plan
from mobile_vla.sim.scenes.homes.generator import generate_home
from mobile_vla.sim.scenes.occupancy import occupancy_of


@given(st.integers(0, 10**6))
def test_rooms_do_not_overlap_and_doorways_join_them_all(seed):
    plan = draw_floor_plan(np.random.default_rng(seed))
    assert 2 <= sum(room.name != "hall" for room in plan.rooms) <= 6
    assert not any(a.box.overlaps(b.box) for a in plan.rooms for b in plan.rooms if a is not b)
    reached = {0}
    for door in plan.doorways * len(plan.rooms):
        assert door.box.size.max() >= 0.75 - 1e-9
        assert all(door.box.overlaps(plan.rooms[index].box) for index in door.rooms)
        reached |= set(door.rooms) if reached.intersection(door.rooms) else set()
    assert len(reached) == len(plan.rooms)


def test_evaluation_has_its_own_models_and_some_categories():
    training, evaluation = (models_by_category(furniture_folder(), split) for split in ("training", "evaluation"))
    ids = [{model.id for models in split.values() for model in models} for split in (training, evaluation)]
    assert ids[0].isdisjoint(ids[1]) and len(ids[1]) > 100
    assert set(evaluation) - set(training) == EVALUATION_ONLY


@pytest.mark.parametrize("number", [0, 5])
def test_a_home_is_the_same_each_time_and_the_robot_can_reach_every_room(number):
    home = generate_home(number, "evaluation")
    assert home.objects == generate_home(number, "evaluation").objects
    occupancy = occupancy_of(home)
    x, y = (axis[occupancy.reachable] for axis in occupancy.grid.centres())
    for room in home.rooms:
        (left, bottom), _, (right, top), _ = room.polygon
        assert ((x > left + 0.3) & (x < right - 0.3) & (y > bottom + 0.3) & (y < top - 0.3)).any()


def test_a_folder_without_the_furniture_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(MobileVLAError, match=r"lacks BlendSwap-CC-0\.sh3f"):
        generate_home(0, "evaluation")
