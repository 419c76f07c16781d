"""Films the expert's walks in `objects`, and holds what `data from-video` recovers against the true poses.

python -m scripts.video_tours OUT TOURS [EPISODES]. With EPISODES, a policy is trained on each and driven so often.
"""

import json
import math
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from mobile_vla import load_policy, read_episodes
from mobile_vla.core.errors import DataError
from mobile_vla.core.files import require_unused
from mobile_vla.core.progress import progress
from mobile_vla.evaluation.rollout import roll_out
from mobile_vla.sim.hardware import CONTROL_PERIOD_S
from mobile_vla.sim.suites import Suite
from mobile_vla.video.pipeline import VideoOptions, convert_video
from tests.video.tours import film, with_phone, write_video

SUITE = Suite.named("objects")
SEED = 2
"""The method was tuned on the tours of other seeds."""
PACE, RATE_HZ = 1.5, 10
"""The walker is this much quicker than the robot."""
KEPT_MAPS = ["inherit={policy: default, frozen: [survey, language], anew: [control]}"]


def commands_of(out, seed, index):
    """Of one tour: from its pictures, and from its true poses."""
    cv2.setNumThreads(1)
    world, video = with_phone(SUITE.world("recording", seed, index)), out / f"films/{index}.mp4"
    x, y, yaw = np.array(roll_out(None, world, "diff", SUITE.time_limit_s).poses).T
    reached = np.arange(len(x)) * CONTROL_PERIOD_S / PACE
    times = np.arange(0, reached[-1] + 0.4, 1 / RATE_HZ)
    # A person does not start or stop in an instant.
    poses = gaussian_filter1d([np.interp(times - 0.3, reached, each) for each in (x, y, np.unwrap(yaw))], 1.5)
    frames, rows = film(world, poses.T, times)
    write_video(video, frames, times)
    np.savetxt(video.with_suffix(".tum"), rows)
    sources = {
        "recovered": {"camera_height": world.camera.height, "fov": math.degrees(world.camera.horizontal_fov)},
        "true": {"poses": video.with_suffix(".tum")},
    }
    commands = []
    for name, source in sources.items():
        folder, episodes = out / name / str(index), []
        with suppress(DataError):
            convert_video(video, folder, VideoOptions(instruction=world.goal.instruction, **source))
            episodes = list(read_episodes(folder))
        commands.append(
            [words for each in episodes for _, words in json.loads(each.notes["commands"]) if words != "stop"]
        )
    return commands


def shared(ours, true):
    """The most commands that the two have in the same order, with the same direction and the same amount."""
    longest = np.zeros((len(ours) + 1, len(true) + 1), int)
    for i, j in np.ndindex(len(ours), len(true)):
        longest[i + 1, j + 1] = max(longest[i, j] + (ours[i] == true[j]), longest[i, j + 1], longest[i + 1, j])
    return longest[-1, -1]


def drive(out, episodes):
    from mobile_vla.cli.tables import print_suite
    from mobile_vla.data.reading import Recordings
    from mobile_vla.evaluation.closed_loop import evaluate_suite
    from mobile_vla.models.compute import Compute
    from mobile_vla.training.presets import load_config
    from mobile_vla.training.trainer import train

    config = load_config("grounded", KEPT_MAPS)
    recovered, true = (
        load_policy(train(config, Recordings([out / name]), out / f"{name}-run", Compute.choose()))
        for name in ("recovered", "true")
    )
    print("The policy learned the recovered actions, and its rival the true ones.")
    print_suite(evaluate_suite(recovered, SUITE, episodes=episodes, control_episodes=10, rival=true).summary)


if __name__ == "__main__":
    folder, count = Path(sys.argv[1]), int(sys.argv[2])
    require_unused(folder)
    (folder / "films").mkdir(parents=True)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        tours = list(progress(pool.map(partial(commands_of, folder, SEED), range(count)), "Tours", count))
    right, given, wanted = np.sum([(shared(ours, true), len(ours), len(true)) for ours, true in tours], axis=0)
    print(f"Right: {right} of the {given} commands given ({right / given:.1%}).")
    print(f"Of the {wanted} that the true poses give, that is {right / wanted:.1%}.")
    print(f"Tours that gave no route: {sum(not ours for ours, _ in tours)} of {count}.")
    if len(sys.argv) > 3:
        drive(folder, int(sys.argv[3]))
