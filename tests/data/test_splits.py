import h5py
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobile_vla import read_episodes
from mobile_vla.core.errors import DataError
from mobile_vla.data.splits import Entry, split_episodes
from tests import tiny


@given(st.integers(3, 40), st.floats(0.01, 0.4), st.floats(0, 0.4), st.integers(0, 9))
def test_each_group_falls_in_exactly_one_part(groups, validation, test, seed):
    entries = [Entry(f"{n}{copy}", f"{n}{copy}", 10, 0.4, str(n)) for n in range(groups) for copy in "ab"]
    split = split_episodes(entries, validation, test, seed)
    parts = [{span.episode[:-1] for span in part} for part in (split.training, split.validation, split.test)]
    assert parts[0] and parts[1] and bool(parts[2]) == bool(test)
    assert sum(map(len, parts)) == len(set.union(*parts)) == groups


def test_one_long_recording_is_split_in_time_with_gaps():
    split = split_episodes([Entry("tub", "d", 1000, 0.05, "d")], 0.1, 0.2, 0)
    spans = [(part[0].start, part[0].stop) for part in (split.training, split.validation, split.test)]
    assert spans == [(0, 660), (680, 780), (800, 1000)]


def test_copies_and_both_askings_of_a_scene_share_a_group(simulated):
    assert (
        Entry.of(tiny.episode("a")).group == Entry.of(tiny.episode("b")).group != Entry.of(tiny.episode(seed=1)).group
    )
    assert len({Entry.of(episode).group for episode in read_episodes(simulated / "detour")}) == 1


def test_a_recording_too_short_to_split_is_refused():
    with pytest.raises(DataError, match="too few"):
        split_episodes([Entry("short", "d", 3, 0.4, "d")], 0.1, 0, 0)


@pytest.mark.parametrize("seed", range(4))
def test_a_long_recording_is_never_spent_whole_on_validation(seed):
    split = split_episodes([Entry("long", "a", 5000, 0.05, "a"), Entry("short", "b", 20, 0.05, "b")], 0.06, 0, seed)
    assert sum(span.stop - span.start for span in split.training) > 4500


def test_an_import_is_known_for_the_recording_that_it_came_from(cli, tmp_path):
    with h5py.File(tmp_path / "raw.h5", "w") as file:
        file.update(images=tiny.episode().images, actions=tiny.episode().actions, language_instruction="go")
    cli("data", "import", "raw.h5", "--out", "imported")
    source, imported = (Entry.of(next(read_episodes(tmp_path / name))) for name in ("raw.h5", "imported"))
    assert source.digest == imported.digest != Entry.of(next(read_episodes(tmp_path / "imported", every=2))).digest
