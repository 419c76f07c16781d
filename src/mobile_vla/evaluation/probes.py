"""A few frames of the kind that a policy is meant for, on which to check it or to time it."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError
from mobile_vla.data.reading import Recordings
from mobile_vla.data.runs import SAMPLES, run_of
from mobile_vla.evaluation.sensitivity import Probe
from mobile_vla.sim.recording import record_episode
from mobile_vla.sim.suites import Suite

_EPISODES = 8


def probes_for(policy: Path, recordings: Iterable[Episode] | None, frames: int) -> tuple[list[Probe], str]:
    """From `recordings`; or else from those that the policy's run kept; or else from the simulator. Says which."""
    run = run_of(policy)
    if recordings is not None:
        episodes, source = recordings, "the recordings"
    elif run and (run / SAMPLES).is_dir():
        episodes, source = Recordings([run / SAMPLES]), "the held-out frames that its run kept"
    else:
        suites = [Suite.named("objects"), Suite.named("objects"), Suite.named("detour")]
        chosen = ((suites[index % len(suites)], index) for index in range(_EPISODES))
        episodes = (record_episode(suite, suite.world("recording", 0, i), "diff", str(i)) for suite, i in chosen)
        source = "frames from the simulator"
    kept = list(islice(episodes, min(_EPISODES, frames)))
    if not kept:
        raise DataError("The recordings hold no episode.")
    # The last frames, since they hold the arrival.
    return [Probe(each.images[-(frames // len(kept)) :], (each.instruction,)) for each in kept], source
