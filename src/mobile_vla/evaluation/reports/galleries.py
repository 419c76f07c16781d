"""What the pages of simulated and of real runs share: pictures of episodes, grouped by how they ended."""

from dataclasses import dataclass

REPLAYS = 2
PATHS = 10
CAUSES = {
    "collision": "It touched a wall or an object.",
    "wrong side": "It passed the obstacle on the side that it was not told.",
    "wrong object": "It stopped at another object.",
    "stopped short": "It said that it had arrived more than 1 m from the target.",
    "gave up": "It said that it could not get there.",
    "out of time": "It never said that it had arrived.",
    "fell behind": "It was within 2 m of the target for less than 80% of the time.",
    "false arrival": "It said that it had arrived at something that is not there.",
    "hit": "It touched a wall or an object.",
    "not seen": "It ended without having had the goal in plain view.",
    "misnamed": "It took another thing for the goal, or had the goal in plain view and did not accept it.",
    "misplaced": "It had the right thing, and stopped too far from it or behind a wall.",
    "stuck": "It stayed in one place for its last 30 s, or knew where the goal was and did not get there.",
    "fault": "Something other than the policy ended the run.",
}


@dataclass(frozen=True)
class Card:
    url: str
    caption: str


@dataclass(frozen=True)
class Group:
    ending: str
    count: int
    replays: list[Card]
    paths: list[Card]
