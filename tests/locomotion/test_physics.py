import mujoco
import numpy as np
import pytest

from mobile_vla.core.errors import InputError
from mobile_vla.locomotion.go2 import GO2
from mobile_vla.locomotion.physics import Physics
from mobile_vla.locomotion.rig import build_rig
from mobile_vla.locomotion.spine import Senses, Spine


def standing(delays=(0,)):
    rig = build_rig(GO2)
    physics = Physics(rig, [rig.model] * len(delays), np.array(delays))
    for robot in range(len(delays)):
        physics.stand(robot, 0.0)
    return physics


def hold(physics, targets, steps):
    return [physics.step(np.tile(targets, (len(physics.qpos), 1))) for _ in range(steps)][-1]


def test_it_stands_on_its_feet_and_they_bear_its_published_weight():
    contacts = hold(standing(), GO2.rest, 80)
    assert abs(contacts.foot_force[0, :, 2].sum()) == pytest.approx(15.206 * 9.81, rel=0.02)
    assert not contacts.collided[0]


def test_lying_down_is_a_collision():
    assert hold(standing(), np.tile([0, 1.4, -2.7], 4), 80).collided[0]


def test_a_motor_gives_the_pd_torque_up_to_its_limit():
    model = build_rig(GO2).model
    data = mujoco.MjData(model)
    data.qpos[7:10], data.qvel[6], data.ctrl[:3] = (0.1, 0, -1), 2.0, (0.4, 3, -9)
    mujoco.mj_forward(model, data)
    assert data.qfrc_actuator[6:9] == pytest.approx([40 * 0.3 - 2, 23.7, -45.43])


def test_a_delayed_motor_answers_a_step_later():
    physics = standing(delays=(0, 4))
    hold(physics, GO2.rest + 0.3, 1)
    prompt, late = np.abs(physics.motion().angles - GO2.rest).max(axis=1)
    assert prompt > 0.03 and late < 0.005


def test_half_a_stride_on_the_other_side_looks_and_acts_as_the_mirror_image():
    rng, spines = np.random.default_rng(0), [Spine(GO2, 1), Spine(GO2, 1)]
    command, output = np.array([[0.4, 0.1, 0.5]]), rng.normal(size=(1, 12))
    for spine, steps in zip(spines, (26, 38), strict=True):
        for _ in range(steps):
            spine.act(0 * output, command)

    def mirror(joints):
        return (joints.reshape(4, 3)[[1, 0, 3, 2]] * (-1, 1, 1)).reshape(1, 12)

    spin, up, angles, speeds = (rng.normal(size=(1, size)) for size in (3, 3, 12, 12))
    one = spines[0].observe(Senses(spin, up, angles, speeds), command, None)
    mirrored = Senses(spin * (-1, 1, -1), up * (1, -1, 1), mirror(angles), mirror(speeds))
    assert np.allclose(spines[1].observe(mirrored, command * (1, -1, -1), None), one)
    assert np.allclose(spines[1].act(output, command), mirror(spines[0].act(output, command)))


@pytest.mark.parametrize(("text", "cause"), [("<mujoco/>", "FL_hip_joint"), ("<robot", "not a model")])
def test_a_model_that_is_no_go2_is_refused(tmp_path, text, cause):
    (tmp_path / "other.xml").write_text(text)
    with pytest.raises(InputError, match=cause):
        build_rig(GO2, tmp_path / "other.xml")
