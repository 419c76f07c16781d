"""Episodes from the simulator. Every frame is labelled for every goal in the room, whoever drives."""

from pathlib import Path

import numpy as np

from mobile_vla.core.episode import Episode, Lesson, Masks, Origin
from mobile_vla.core.errors import choose
from mobile_vla.core.images import JpegFrames, encode_jpeg
from mobile_vla.core.parallel import parallel_map
from mobile_vla.core.plans import claim_folder
from mobile_vla.core.policy import Decision, Policy
from mobile_vla.core.progress import progress
from mobile_vla.core.settings import Settings
from mobile_vla.data.episode_file import write_episode
from mobile_vla.sim.base import MOVES_SIDEWAYS, SimulatedBase
from mobile_vla.sim.expert import expert_session
from mobile_vla.sim.hardware import CONTROL_PERIOD_S
from mobile_vla.sim.judge import first_wrong_crossing
from mobile_vla.sim.suites import Suite
from mobile_vla.sim.trial import Trial
from mobile_vla.sim.world import World


def record_episode(suite: Suite, world: World, robot: str, name: str, driver: Policy | None = None) -> Episode:
    """The expert drives, unless a `driver` is given."""
    trial = Trial(SimulatedBase(world, robot), suite.time_limit_s)
    base = trial.base
    experts = [expert_session(base, goal) for goal in world.goals]
    session = driver.start(world.goal.instruction) if driver else None
    jpegs, masks, driven, times, ticks = [], [], [], [], []
    labels: list[list[Decision]] = []
    while trial.outcome is None:
        rgb = base.observe().rgb
        labels.append([expert.decide() for expert in experts])
        decision = session.step(rgb, trial.context()) if session else labels[-1][0]
        jpegs.append(encode_jpeg(rgb))
        masks.append(base.mask())
        driven.append(decision.twist)
        times.append(base.now())
        ticks.append(len(base.path))
        trial.carry_out(decision)
    lessons = tuple(
        Lesson(
            instruction=goal.instruction,
            actions=np.array([decision.twist for decision in decisions], np.float32),
            arrived=np.array([decision.done for decision in decisions]),
            valid=np.array(ticks) <= first_wrong_crossing(world.room, goal, base.path),
            target=None if goal.area else goal.named,  # Two routes to like things do not mean the same.
            side=goal.side,
        )
        for goal, decisions in zip(world.goals, zip(*labels, strict=True), strict=True)
    )
    return Episode(
        name=name,
        images=JpegFrames(jpegs),
        actions=np.array(driven, np.float32),
        instruction=world.goal.instruction,
        units="si",
        period_s=driver.spec.control_period_s if driver else CONTROL_PERIOD_S,
        timestamps=np.array(times),
        policy_driven=np.ones(len(jpegs), bool) if driver else None,
        lessons=lessons,
        masks=Masks(np.stack(masks), tuple(thing.traits for thing in world.room.things)),
        origin=Origin(
            suite=suite.name,
            world=world.number,
            robot=robot,
            kinds=suite.kinds,
            language=suite.language,
            look=suite.look,
        ),
        notes={"ending": trial.outcome.ending},
    )


class _Plan(Settings):
    """Kept beside the episodes, so that only the same command continues a recording."""

    suite: str
    kinds: tuple[str, ...]
    language: str
    look: str | None
    robot: str
    seed: int


def record_suite(suite: Suite, episodes: int, out: Path, robot: str = "diff", seed: int = 0) -> int:
    """Records whichever of the first `episodes` expert episodes `out` lacks, and returns how many that was."""
    choose("robot", robot, MOVES_SIDEWAYS)
    plan = _Plan(
        suite=suite.name, kinds=suite.kinds, language=suite.language, look=suite.look, robot=robot, seed=seed
    ).model_dump_json(indent=1)
    claim_folder(out / "recording.json", plan, "recorded with other settings")
    paths = {index: out / f"{suite.name}_{index:06d}.h5" for index in range(episodes)}
    missing = [index for index, path in paths.items() if not path.exists()]

    def record(index: int) -> None:
        world = suite.world("recording", seed, index)
        write_episode(record_episode(suite, world, robot, paths[index].stem), paths[index])

    for _ in progress(parallel_map(record, missing), f"Recording {suite.name}", len(missing)):
        pass
    return len(missing)
