"""Makes the stored episode lists again.

python benchmarks/make_episodes.py homes path/to/scene ...
"""

import argparse
import sys

from mobile_vla.core.errors import MobileVLAError
from mobile_vla.core.progress import progress
from mobile_vla.sim.scenes.episodes import draw_episode, write_episodes
from mobile_vla.sim.scenes.suite import HOMES, STORED_LISTS, SceneSuite


def make_list(place: str, count: int) -> None:
    suite = SceneSuite() if place == HOMES else SceneSuite.of([place])
    places = (suite.place_of(0, episode) for episode in range(count))
    episodes = [draw_episode(source, 0, number) for source, number in progress(places, suite.name, count)]
    write_episodes(episodes, STORED_LISTS / f"{suite.name}.json")
    print(f"{suite.name}: {count} episodes, with {len({episode.goal for episode in episodes})} goal names.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Makes the stored episode lists again.")
    parser.add_argument("places", nargs="+", help="homes, or the path of a scene")
    parser.add_argument("--episodes", type=int, default=100)
    arguments = parser.parse_args()
    try:
        for each in arguments.places:
            make_list(each, arguments.episodes)
    except MobileVLAError as error:
        sys.exit(str(error))
